//! What to do about a model with no known price.

use detent_core::Origin;
use detent_ports::Error;

use crate::terminal::note;

/// Refuses the model under a cap that the user set. Otherwise the user is told the `consequence`.
pub(crate) fn admit_unpriced(origin: &Origin, capped: bool, consequence: &str) -> Result<(), Error> {
    let table = format!("[providers.{}.models.{:?}]", origin.provider, origin.model);
    if capped {
        let error = Error::new(format!("`{origin}` has no known price, so a cost limit cannot be kept"));
        return Err(error.hint(format!("set `price = {{ input = ..., output = ... }}` in {table}")));
    }
    note(&format!("note: `{origin}` has no known price, so {consequence}; set `price` in {table}"));
    Ok(())
}
