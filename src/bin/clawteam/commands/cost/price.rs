//! `clawteam cost price`: what a model's tokens cost.

use clap::Args;
use clawteam::Result;
use clawteam::cost::{Price, Prices, dollars};

use super::parse_dollars;
use crate::app::App;
use crate::render::plain::table;

#[derive(Args)]
pub struct PriceArgs {
    /// The model, as `cost show --by model` names it; leave it out to list the prices
    #[arg(requires = "change")]
    model: Option<String>,
    /// Dollars for a million tokens read
    #[arg(long, value_parser = parse_dollars, group = "change", requires_all = ["model", "output"])]
    input: Option<f64>,
    /// Dollars for a million tokens written
    #[arg(long, value_parser = parse_dollars, requires = "input")]
    output: Option<f64>,
    /// Dollars for a million tokens read from the cache [default: as --input]
    #[arg(long, value_parser = parse_dollars, requires = "input")]
    cache_read: Option<f64>,
    /// Dollars for a million tokens put into the cache [default: as --input]
    #[arg(long, value_parser = parse_dollars, requires = "input")]
    cache_write: Option<f64>,
    /// Forget the model's price
    #[arg(long, group = "change", requires = "model")]
    remove: bool,
}

pub fn run(app: &App, args: PriceArgs) -> Result<()> {
    let clawteam = app.open()?;
    if let Some(model) = &args.model {
        let price = args.input.zip(args.output).map(|(input, output)| Price {
            input,
            output,
            cache_read: args.cache_read,
            cache_write: args.cache_write,
        });
        clawteam.set_price(model, price)?;
    }
    app.out.show(&clawteam.prices()?, list)
}

fn list(Prices(prices): &Prices) -> String {
    if prices.is_empty() {
        return "No prices are set.".into();
    }
    let rate = |dollars_per_million: f64| dollars(dollars_per_million * 100.0);
    let rows = prices.iter().map(|(model, price)| {
        [
            model.clone(),
            rate(price.input),
            rate(price.cache_read.unwrap_or(price.input)),
            rate(price.cache_write.unwrap_or(price.input)),
            rate(price.output),
        ]
    });
    let table = table(["MODEL", "IN", "CACHE READ", "CACHE WRITE", "OUT"], rows, "");
    format!("{table}\nEach is for a million tokens, in the teams whose home is this host.")
}
