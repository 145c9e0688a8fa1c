use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::lock;

/// How much an observation counts, against all before it.
const ALPHA: f64 = 0.5;
/// Gives every peer some chance, so that one which has healed is found out.
const BIAS: f64 = 0.001;
const HEAVIEST: f64 = 256.0;

/// A manager, or whatever else is picked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Peer {
    /// Its name. That of a manager known only by its address is the address.
    pub id: String,
    /// Where it is reached.
    pub address: String,
}

impl Peer {
    /// A peer with these fields.
    pub fn new(id: impl Into<String>, address: impl Into<String>) -> Self {
        Self { id: id.into(), address: address.into() }
    }
}

/// Why nothing was picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no peer to pick: none is known, or all are excluded")]
#[non_exhaustive]
pub struct NoneLeft;

/// Picks among peers at random, favouring those that have done well of late. It is safe across threads.
///
/// ```
/// use trimtab_client::{Peer, Picker};
///
/// let (near, far) = (Peer::new("near", "10.0.0.1:7070"), Peer::new("far", "10.0.0.2:7070"));
/// let picker = Picker::new([near.clone(), far.clone()]);
/// picker.observe(&near, Picker::SUCCESS);
/// picker.observe(&far, Picker::FAILURE);
/// assert_eq!(picker.select(&[], || 0.5), Ok(near));
/// assert_eq!(picker.select(&["near"], || 0.5), Ok(far));
/// ```
#[derive(Debug, Default)]
pub struct Picker {
    weights: Mutex<BTreeMap<Peer, f64>>,
}

impl Picker {
    /// The observation of a peer that has answered.
    pub const SUCCESS: f64 = 10.0;
    /// The observation of a peer that has not.
    pub const FAILURE: f64 = -10.0;

    /// Each peer starts with a weight of 0.
    pub fn new(peers: impl IntoIterator<Item = Peer>) -> Self {
        Self { weights: Mutex::new(peers.into_iter().map(|peer| (peer, 0.0)).collect()) }
    }

    /// Every peer's weight, between -256 and 256.
    pub fn weights(&self) -> BTreeMap<Peer, f64> {
        lock(&self.weights).clone()
    }

    /// Picks in proportion to `max(weight, 0) + 0.001`, among the peers whose id and address are not excluded.
    ///
    /// `random` gives a number from 0 up to 1, uniformly.
    pub fn select(&self, excluded: &[&str], random: impl FnOnce() -> f64) -> Result<Peer, NoneLeft> {
        let draw = random();
        let weights = lock(&self.weights);
        let is_allowed = |peer: &Peer| !excluded.iter().any(|&name| name == peer.id || name == peer.address);
        let shares = weights.iter().filter(|(peer, _)| is_allowed(peer));
        let shares = shares.map(|(peer, weight)| (peer, weight.max(0.0) + BIAS));
        let mut rest = draw * shares.clone().map(|(_, share)| share).sum::<f64>();
        let mut picked = None;
        for (peer, share) in shares {
            (picked, rest) = (Some(peer), rest - share);
            if rest < 0.0 {
                break;
            }
        }
        picked.cloned().ok_or(NoneLeft)
    }

    /// Moves a peer's weight half way to the observation, and adds the peer if it is new. A NaN counts as 0.
    pub fn observe(&self, peer: &Peer, observation: f64) {
        blend(lock(&self.weights).entry(peer.clone()).or_default(), observation);
    }

    /// The same, but a peer that is not known stays so.
    pub fn observe_if_exists(&self, peer: &Peer, observation: f64) {
        if let Some(weight) = lock(&self.weights).get_mut(peer) {
            blend(weight, observation);
        }
    }

    /// Forgets a peer.
    pub fn remove(&self, peer: &Peer) {
        lock(&self.weights).remove(peer);
    }
}

fn blend(weight: &mut f64, observation: f64) {
    let observation = if observation.is_nan() { 0.0 } else { observation };
    *weight = (ALPHA * observation + (1.0 - ALPHA) * *weight).clamp(-HEAVIEST, HEAVIEST);
}
