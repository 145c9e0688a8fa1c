//! Dense ids, and the flat arrays that they index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub u32);

        impl Id for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// In order of name.
    HostId,
    /// In order of name.
    WorkloadId,
    /// In order of workload, then of name.
    PartitionId,
    /// A place in a partition's list, filled or not.
    ReplicaId,
    TenantId,
    GroupId,
    LabelId,
    /// The hard rules come first.
    RuleId,
    /// One of the sets into which a rule splits its replicas.
    SetId,
    HostSetId,
    /// One resource of one device.
SlotId,
/// One value of a label.
    DomainId,
    /// One amount of each resource.
    SizeId,
}

/// A vector that only one kind of id can index.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> Table<I, T> {
    pub fn filled(len: usize, value: T) -> Self
    where
        T: Clone,
    {
        Self(vec![value; len], PhantomData)
    }

    pub fn push(&mut self, row: T) -> I {
        self.0.push(row);
        I::new(self.0.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        self.ids().zip(&self.0)
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<Rows: IntoIterator<Item = T>>(rows: Rows) -> Self {
        Self(rows.into_iter().collect(), PhantomData)
    }
}

impl<I, T> Deref for Table<I, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for Table<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A row of equal width for each id, in one allocation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Grid<I, T> {
    cells: Vec<T>,
    width: usize,
    id: PhantomData<I>,
}

impl<I: Id, T: Clone> Grid<I, T> {
    pub fn filled(rows: usize, width: usize, value: T) -> Self {
        Self { cells: vec![value; rows * width], width, id: PhantomData }
    }

    pub fn push(&mut self, row: &[T]) -> I {
        self.cells.extend_from_slice(row);
        I::new(self.cells.len() / self.width - 1)
    }
}

impl<I: Id, T> Index<I> for Grid<I, T> {
    type Output = [T];

    fn index(&self, id: I) -> &[T] {
        &self.cells[id.index() * self.width..][..self.width]
    }
}

impl<I: Id, T> IndexMut<I> for Grid<I, T> {
    fn index_mut(&mut self, id: I) -> &mut [T] {
        &mut self.cells[id.index() * self.width..][..self.width]
    }
}
