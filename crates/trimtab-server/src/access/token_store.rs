//! The tokens in force, which follow their file.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::{task, time};
use trimtab_format::Source;
use trimtab_format::tokens::{self, Token};

use super::{Caller, unreadable};

/// Reading the file, unlike watching it, works however it is replaced, mounted or linked.
const REREAD: Duration = Duration::from_millis(250);

/// By hash.
pub type Tokens = HashMap<String, Arc<Token>>;
/// The file's bytes, or why there are none.
type Reading = Result<Vec<u8>, String>;

pub struct TokenStore {
    path: PathBuf,
    tokens: watch::Sender<Tokens>,
    last: Arc<Mutex<Reading>>,
}

impl TokenStore {
    pub fn open(path: &Path) -> Result<Arc<Self>, String> {
        let reading = read(path);
        let tokens = watch::Sender::new(parse(path, reading.clone())?);
        let token_store = Arc::new(Self { path: path.into(), tokens, last: Arc::new(Mutex::new(reading)) });
        tokio::spawn(Self::follow(Arc::downgrade(&token_store)));
        Ok(token_store)
    }

    pub async fn holder_of(self: &Arc<Self>, hash: &str) -> Option<Caller> {
        let find = || Some(Caller::Holder(self.tokens.borrow().get(hash)?.clone(), self.tokens.subscribe()));
        if let found @ Some(_) = find() {
            return found;
        }
        // It may have been made a moment ago.
        self.clone().refresh().await;
        find()
    }

    async fn follow(token_store: Weak<Self>) {
        while let Some(token_store) = token_store.upgrade() {
            token_store.refresh().await;
            time::sleep(REREAD).await;
        }
    }

    /// One at a time, so that unknown tokens can't take up threads, and no reading overtakes a later one.
    async fn refresh(self: Arc<Self>) {
        let mut last = self.last.clone().lock_owned().await;
        let reread = task::spawn_blocking(move || {
            let reading = read(&self.path);
            if reading == *last {
                return;
            }
            last.clone_from(&reading);
            match parse(&self.path, reading) {
                Ok(tokens) => {
                    let count = tokens.len();
                    self.tokens.send_replace(tokens);
                    tracing::info!(count, "read the tokens again");
                }
                Err(cause) => tracing::error!(cause, "the tokens file is broken, so the tokens stay as they were"),
            }
        });
        let _ = reread.await;
    }
}

fn read(path: &Path) -> Reading {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => Err(unreadable(path, "it is not an ordinary file")),
        _ => fs::read(path).map_err(|error| unreadable(path, error)),
    }
}

fn parse(path: &Path, reading: Reading) -> Result<Tokens, String> {
    let tokens = Source::new(path.display().to_string(), reading?).and_then(|source| tokens::read(&source));
    let tokens = tokens.map_err(|error| error.to_string())?;
    Ok(tokens.into_iter().map(|token| (token.sha256.clone(), Arc::new(token))).collect())
}
