use Outcome::{Error, Failed, Outage, Passed, Unfinished};
use proptest::prelude::*;

use super::score::wilson;
use super::*;

fn trial(outcome: Outcome, text: &str) -> Trial {
    let (run, reasons) = (Some("r".parse().unwrap()), Vec::from_iter((outcome != Passed).then(|| text.into())));
    let (cost_micros, judge_cost_micros) = (Some(Micros(100)), Some(Micros(1)));
    let steps = if outcome == Passed { 2 } else { 5 };
    Trial {
        run,
        outcome,
        reasons,
        answer: Some(text.into()),
        steps,
        cost_micros,
        judge_cost_micros,
        ..Trial::unbegun(1)
    }
}

/// This text is wherever a user or a model can put one.
fn report(text: &str, outcomes: &[Outcome]) -> Report {
    let mut suite = Suite::parse("cases = [{ id = 'a', task = 'b' }]").unwrap();
    (suite.cases[0].id, suite.cases[0].task) = (text.into(), text.into());
    let mut report = Report::new(text.into(), &suite, Some(text.into()));
    report.add(text, vec![outcomes.iter().map(|&outcome| trial(outcome, text)).collect()]);
    report.add("idle", vec![vec![Trial::unbegun(1)]]);
    report
}

#[test]
fn intervals_agree_with_an_independent_implementation() {
    // As SciPy's `binomtest(k, n).proportion_ci(method="wilson")` gives them, in hundredths of a percent.
    let known = [(81, 263, [2553, 3662]), (15, 148, [624, 1605]), (0, 20, [0, 1611]), (1, 29, [61, 1718])];
    for (passed, runs, bounds) in known {
        assert_eq!(wilson(passed, runs).map(|bound| (bound * 1e4).round() as u32), bounds);
    }
    assert_eq!((wilson(0, 0), wilson(7, 7)[1]), ([0.0, 1.0], 1.0));
}

#[test]
fn only_passes_and_failures_count_but_all_cost_does() {
    let score = &report("x", &[Passed, Passed, Failed, Outage, Error, Unfinished]).models[0].score;
    assert_eq!((score.runs, score.passed, score.mean_steps), (3, 2, Some(3.0)));
    assert_eq!((score.cost_micros, score.cost_per_pass_micros), (Some(Micros(606)), Some(Micros(150))));
    assert_eq!(score.shown().undecided, "1 outage, 1 error, 1 unfinished");
    assert_eq!([5.0 / 6.0, 0.84].map(|least| score.falls_below(least)), [false, true]);
}

#[test]
fn one_unknown_cost_makes_the_total_unknown_and_one_failure_is_never_rounded_away() {
    let mut trials = vec![trial(Passed, ""); 999];
    trials.push(Trial { cost_micros: None, ..trial(Failed, "") });
    let shown = Score::of(trials.iter()).shown();
    assert_eq!([shown.rate, shown.cost, shown.cost_per_pass], ["99%", "unknown", "unknown"]);
}

#[test]
fn junit_tells_an_outage_from_a_failure() {
    let xml = report("x", &[Passed, Failed, Failed, Outage, Unfinished]).junit();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
    let suite = named("testsuite").next().unwrap();
    assert_eq!(
        ["tests", "failures", "errors", "skipped"].map(|name| suite.attribute(name).unwrap()),
        ["5", "2", "1", "1"]
    );
    assert_eq!(["testcase", "failure", "error", "skipped"].map(|name| named(name).count()), [6, 2, 1, 2]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

    #[test]
    fn no_text_changes_the_markup(text in "x(<b>|</pre>|\"|'|&|]]>|\\{\\{|\\x00|\\x1b|\u{ffff}|я){1,8}") {
        let [plain, strange] = ["x", &text].map(|text| report(text, &[Passed, Failed, Outage, Unfinished]));
        let markup = |page: String| page.matches(['<', '>', '"', '\'']).collect::<String>();
        prop_assert_eq!(markup(strange.html("")), markup(plain.html("")));
        let xml = strange.junit();
        let document = roxmltree::Document::parse(&xml).unwrap();
        let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
        prop_assert_eq!(failure.text().unwrap(), text.replace(['\0', '\x1b', '\u{ffff}'], "\u{fffd}"));
    }
}
