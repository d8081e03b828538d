//! A look at the sandbox's executor that leaves the sandbox as it is.

use super::{Client, Error, Interrupt, Target};

impl Client {
    /// Like `attach`, but where that would install, this gives the reason. It completes "the sandbox …".
    pub fn probe(target: &Target, interrupt: &Interrupt) -> Result<Result<Self, String>, Error> {
        Ok(Self::start(target, interrupt)?.and_then(|client| match client.missing_features().as_slice() {
            [] => Ok(client),
            missing => Err(format!("has an executor without {}", missing.join(", "))),
        }))
    }
}
