//! The schema's format, and the steps from one to the next.

use detent_ports::Error;
use tokio_postgres::{Client, GenericClient};

use super::failure::Failure;

/// The script at index N leads from format N to format N + 1. A released one never changes.
const MIGRATIONS: [&str; 1] = [include_str!("formats/1.sql")];

/// Migrates in one transaction, however many processes try at once. A newer format is left untouched.
pub(super) async fn bring_up_to_date(client: &mut Client, schema: &str) -> Result<(), Failure> {
    if format(client, schema).await? == MIGRATIONS.len() {
        return Ok(());
    }
    let transaction = client.transaction().await?;
    transaction.execute("SELECT pg_advisory_xact_lock(hashtext('detent'), hashtext($1))", &[&schema]).await?;
    let found = format(&transaction, schema).await?;
    if found == 0 {
        // Even `IF NOT EXISTS` needs a right on the database, which the owner of a ready schema may lack.
        if transaction.query_opt("SELECT FROM pg_namespace WHERE nspname = $1", &[&schema]).await?.is_none() {
            transaction.batch_execute(&format!("CREATE SCHEMA \"{schema}\"")).await?;
        }
        transaction.batch_execute("CREATE TABLE format (version int NOT NULL); INSERT INTO format VALUES (0)").await?;
    }
    for script in &MIGRATIONS[found..] {
        transaction.batch_execute(&format!("{script}\nUPDATE format SET version = version + 1")).await?;
    }
    Ok(transaction.commit().await?)
}

/// 0 where there is no journal yet.
async fn format(client: &impl GenericClient, schema: &str) -> Result<usize, Failure> {
    let table = "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format'";
    if client.query_opt(table, &[&schema]).await?.is_none() {
        return Ok(0);
    }
    let version: i32 = client.query_one(&format!("SELECT version FROM \"{schema}\".format"), &[]).await?.try_get(0)?;
    usize::try_from(version).ok().filter(|&version| version <= MIGRATIONS.len()).ok_or_else(|| {
        let error = Error::new(format!("the journal in `{schema}` has format {version}, from a newer release"));
        Failure::Lasting(error.hint("upgrade Detent on this machine"))
    })
}
