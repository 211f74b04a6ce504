use detent_ports::Host;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{built, seeded};

fn tool() -> Arc<dyn Tool> {
    built(factory(), json!({}), &Host::default(), "calc")
}

tool_suite!(suite, Sample::new(tool(), json!({"expression": "24 * 7"}), "168"));

fn calc(expression: &str) -> Result<String, String> {
    evaluate(expression, &Stop::default()).map_err(|error| error.to_string())
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong =
        cases.iter().map(|(sum, want)| (sum, want, calc(sum))).filter(|(_, want, got)| got.as_deref() != Ok(want));
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn arithmetic_is_exact_and_in_the_usual_order() {
    check(&[
        ("1234 * 5678", "7006652"),
        ("0.1 + 0.2", "0.3"),
        ("2 + 3 * 4", "14"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("2 ** -2", "0.25"),
        ("2^100", "1267650600228229401496703205376"),
        ("1/3 * 3", "1"),
        ("6/2(1+2)", "9"),
        ("10 - 3 - 2", "5"),
        ("5!", "120"),
        ("17 % 5", "2"),
        ("-7 mod 3", "2"),
        ("7.5 % 2", "1.5"),
        ("(-2)^3", "-8"),
        ("1.5e3", "1500"),
        (".5 + 1.", "1.5"),
        ("0xff to decimal", "255"),
        ("255 to hex", "ff"),
    ]);
}

#[test]
fn endless_results_are_plain_decimals_that_keep_their_significant_digits() {
    check(&[
        ("1/3", "0.333333333333"),
        ("2/3", "0.666666666667"),
        ("1/3e15", "0.000000000000000333333333333"),
        ("10^15/3", "333333333333333.3333"),
        ("sqrt(2)", "1.41421356237"),
        ("pi", "3.14159265359"),
        ("exp(50)", "5184705528587100000000"),
        ("1000 * (1 + 0.05/12)^360", "4467.74431401"),
        ("cbrt(-8)", "-2"),
        ("1 + 2/3e11", "1.00000000001"),
        ("10 km / 3", "3.33333333333 km"),
        ("sqrt(2) - sqrt(2)", "0"),
        ("1.05^360", "42476396.4087"),
        ("2^0.5", "1.41421356237"),
        ("27^(1/3)", "3"),
        ("1.0001^100000", "22015.4560485"),
        ("2^0.123456789123", "1.08934187044"),
        ("-1/3", "-0.333333333333"),
        ("0.99999999999999999999999", "1"),
    ]);
}

#[test]
fn functions_and_units_work() {
    check(&[
        ("sqrt(16)^2", "16"),
        ("1/sqrt(4)", "0.5"),
        ("sqrt 9", "3"),
        ("round(2.567, 2)", "2.57"),
        ("max(1,200,3)", "200"),
        ("min(2, -1/3e20, 0)", "-0.00000000000000000000333333333333"),
        ("log(8, 2)", "3"),
        ("log10(1000)", "3"),
        ("ln(e)", "1"),
        ("exp(1)", "2.71828182846"),
        ("sin(30°)", "0.5"),
        ("2 pi - 2 * pi", "0"),
        ("abs(-3)", "3"),
        ("3^100 % 7", "4"),
        ("floor(10^30 / 3)", "333333333333333333333333333333"),
        ("floor(1000^(1/3)) + ceil(-1.5)", "9"),
        ("round(-2.5 km)", "-3 km"),
        ("round(1.005, 2)", "1.01"),
        ("pow(2,100) / 2^99", "2"),
        ("1 week to hours", "168 hours"),
        ("10 m / 2 s", "5 m / s"),
        ("100 °C to °F", "212 °F"),
        ("(3 m)^2", "9 m^2"),
    ]);
}

#[test]
fn a_sum_may_be_written_as_people_and_small_models_write_it() {
    check(&[
        ("24 x 7", "168"),
        ("24×7 = ?", "168"),
        ("\"24 * 7\"", "168"),
        ("1,234,567 + 1", "1234568"),
        ("15% of 200", "30"),
        ("200 * 15%", "30"),
        ("3² + √16", "13"),
        ("SQRT(4)", "2"),
        ("007 + 1", "8"),
    ]);
}

#[test]
fn what_is_no_sum_or_too_much_gets_a_clear_error() {
    let nested = format!("{}1{}", "(".repeat(4000), ")".repeat(4000));
    for (expression, want) in [
        ("1/0", "division by zero"),
        ("", "incomplete"),
        ("(1 + 2", "incomplete"),
        ("1,5 + 1", "with a point"),
        ("1 000", "unexpected `000`"),
        ("3 apples", "unexpected `apples`"),
        ("9^9^9^9", "too large"),
        ("2^(10^12)", "too large"),
        ("99999999!", "too large"),
        ("1e999999999", "too large"),
        ("1 << 10^12", "unexpected `<`"),
        ("(f: f f)(f: f f)", "unexpected `:`"),
        ("1000d1000", "unexpected"),
        ("fib 10^9", "unexpected `fib`"),
        ("(-8)^0.5", "no real number"),
        ("sqrt(-4)", "no real number"),
        ("ln(0)", "no real number"),
        ("sinh(1000)", "too large"),
        ("((KiB^9)^9)^9", "plain number"),
        ("10 % -3", "percentage or a remainder"),
        (&nested, "nests"),
        (&"-".repeat(5000), "nests"),
        (&"1+".repeat(6000), "over 10000 bytes"),
        (&"9^999*".repeat(20), "too large"),
    ] {
        let got = calc(expression);
        assert!(got.as_ref().is_err_and(|error| error.contains(want)), "{expression:.40}: {got:?}");
    }
}

#[test]
fn long_and_nested_sums_need_no_backtracking() {
    check(&[
        (&format!("{}1", "1+".repeat(2000)), "2001"),
        (&format!("{}1{}", "2(".repeat(30), ")".repeat(30)), "1073741824"),
    ]);
}

fn sums() -> impl Strategy<Value = (String, i128)> {
    (0..50i128).prop_map(|number| (number.to_string(), number)).prop_recursive(3, 16, 2, |inner| {
        (inner.clone(), 0..3, inner).prop_map(|((left, a), sign, (right, b))| match sign {
            0 => (format!("{left} + {right}"), a + b),
            1 => (format!("{left} - ({right})"), a - b),
            _ => (format!("({left}) * ({right})"), a * b),
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_agrees_with_integer_arithmetic((expression, value) in sums()) {
        prop_assert_eq!(calc(&expression), Ok(value.to_string()));
    }

    #[test]
    fn a_quotient_is_rounded_as_floats_round_it(above in -99_999..99_999i32, tenth in 1..999i32, shift in 0..20i32) {
        let below = tenth * 10 + 3;
        let want: f64 = format!("{:.11e}", f64::from(above) / f64::from(below) / 10f64.powi(shift)).parse().unwrap();
        prop_assert_eq!(calc(&format!("{above} / {below}e{shift}")), Ok(want.to_string()));
    }

    #[test]
    fn any_text_gets_a_result_or_a_reason(expression in r"([0-9]|[-+*/^%!(),. é]|0x|1e|pi|km|to|sqrt|round|i){0,14}") {
        prop_assert!(!calc(&expression).unwrap_or_else(|reason| reason).is_empty());
    }
}
