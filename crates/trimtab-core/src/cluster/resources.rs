use crate::{Name, Quantity};

/// Amounts of resources, in order of name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(Vec<(Name, Quantity)>);

impl Resources {
    /// The amount of a resource, if it is listed.
    pub fn get(&self, resource: &str) -> Option<Quantity> {
        self.position(resource).ok().map(|index| self.0[index].1)
    }

    /// Lists a resource, and returns the amount that it replaces.
    pub fn set(&mut self, resource: impl Into<Name>, amount: impl Into<Quantity>) -> Option<Quantity> {
        let (resource, amount) = (resource.into(), amount.into());
        match self.position(&resource) {
            Ok(index) => Some(std::mem::replace(&mut self.0[index].1, amount)),
            Err(index) => {
                self.0.insert(index, (resource, amount));
                None
            }
        }
    }

    /// Stops listing a resource, and returns its amount.
    pub fn remove(&mut self, resource: &str) -> Option<Quantity> {
        self.position(resource).ok().map(|index| self.0.remove(index).1)
    }

    /// Each resource with its amount.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Name, Quantity)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.0.iter().map(|(resource, _)| resource)
    }

    /// Whether no resource is listed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, resource: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(resource))
    }
}

impl<N: Into<Name>, Q: Into<Quantity>> Extend<(N, Q)> for Resources {
    fn extend<I: IntoIterator<Item = (N, Q)>>(&mut self, amounts: I) {
        for (resource, amount) in amounts {
            self.set(resource, amount);
        }
    }
}

impl<N: Into<Name>, Q: Into<Quantity>> FromIterator<(N, Q)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, Q)>>(amounts: I) -> Self {
        let mut resources = Self::default();
        resources.extend(amounts);
        resources
    }
}
