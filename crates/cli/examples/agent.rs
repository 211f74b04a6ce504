//! An agent with one typed Rust tool, on the user's own model, journal and budget.

use detent_cli::{Detent, Error, FunctionTool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    /// The number on the receipt.
    number: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let status = async |order: Order, _| Ok(format!("Order {} shipped on Monday.", order.number));
    let tool = FunctionTool::new("order_status", "Says where an order is.", status).read_only();
    let result = Detent::default().tool(tool).max_cost(0.50).run("Where is order 1042?").await?;
    println!("{}: {}", result.status, result.answer.unwrap_or_default());
    Ok(())
}
