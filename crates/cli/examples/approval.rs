//! A Rust tool that changes something. `approval` parks at its call, and `approval RUN` lets that call run.

use detent_cli::{Detent, Error, FunctionTool};
use detent_ports::{Approver, Decision, Question, async_trait};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    /// The number on the receipt.
    number: u32,
}

struct Clerk;

#[async_trait]
impl Approver for Clerk {
    async fn decide(&self, question: Question) -> Option<Decision> {
        println!("Approved: {}", question.preview);
        Some(Decision { approved: true, reason: None })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let refund = async |order: Order, _| Ok(format!("Order {} is refunded.", order.number));
    let agent = Detent::default().tool(FunctionTool::new("refund", "Refunds an order.", refund));
    let result = match std::env::args().nth(1) {
        None => agent.run("Refund order 1042.").await?,
        Some(run) => agent.approver(Clerk).resume(&run, None).await?,
    };
    println!("{} {}", result.run, result.status);
    Ok(())
}
