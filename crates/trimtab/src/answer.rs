use trimtab_core::Status;

/// A command's verdict, which becomes the exit status.
pub enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

impl From<Status> for Answer {
    fn from(status: Status) -> Self {
        (status == Status::Ok).into()
    }
}
