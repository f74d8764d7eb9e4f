//! The text of each stage of a compilation.

use std::fmt::Display;

/// Does nothing unless listings were asked for.
pub struct Listings(Option<Vec<(String, String)>>);

impl Listings {
    pub fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Vec::new))
    }

    /// The text of a stage that comes again is added to its first.
    pub fn add(&mut self, stage: impl Display, text: impl Display) {
        let Some(listings) = &mut self.0 else { return };
        let stage = stage.to_string();
        match listings.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, earlier)) => *earlier += &text.to_string(),
            None => listings.push((stage, text.to_string())),
        }
    }

    /// By name, in the order of the stages.
    pub fn into_vec(self) -> Vec<(String, String)> {
        self.0.unwrap_or_default()
    }
}
