//! The plain CSV, and CSV files that a spreadsheet has saved again.

use meshcost_core::metric::Metric;

use crate::{assert_holds, assert_near, compare, figures, fixture, refusal, typed};

#[test]
fn each_row_of_a_plain_csv_is_a_repeat() {
    let file = [typed("x", "repeat,latency_p50,cpu_total,note\n1,1.5,200,\"a, b\"\n2,2.5,,\n")];
    assert_eq!(compare(&[&file]).rounds, 2);
    assert_eq!(figures(&file), [(Metric::LatencyP50, 2.0), (Metric::CpuTotal, 200.0)].into());
}

#[test]
fn reads_numbers_in_local_spellings() {
    for text in [
        "throughput,errors\n1234.5,0.25",
        "Throughput , Errors\r\n\"1,234.5\",0.25%\r\n,\r\n",
        "sep=;\nthroughput;errors\n1.234,5;0,25",
        "Tuesday's run\n\n\tthroughput\terrors\t\n\t1\u{a0}234,5\t0,25 %\t",
        "\u{feff}throughput;errors\n1,2345E+03;2,5E-01",
    ] {
        let found = figures(&[typed("x", text)]);
        assert_near(found[&Metric::Throughput], 1234.5);
        assert_near(found[&Metric::Errors], 0.25);
    }
}

#[test]
fn other_cells_settle_what_a_lone_separator_means() {
    let throughput = |text| figures(&[typed("x", text)])[&Metric::Throughput];
    assert_near(throughput("throughput;errors\n1.234;0,5"), 1234.0);
    assert_near(throughput("throughput;errors\n1.234;0.5"), 1.234);
    assert_near(throughput("throughput,errors\n1.234,0"), 1.234);
}

#[test]
fn names_the_line_and_the_cause_of_what_cannot_be_read() {
    for (text, words) in [
        ("throughput;errors\n1.234;0", "x:2: \"1.234\" under `throughput` could be 1.234 or 1234"),
        ("throughput\r\n5\r\n\r\n\"1,234\"", "x:4: \"1,234\" under `throughput` could be"),
        ("throughput,errors\n12,5,0", "x:2: this row has 3 cells, but the header has 2"),
        ("throughput,errors\n12", "x:2: this row has 1 cell"),
        ("latency_p50\n03. May", "x:2: \"03. May\" under `latency_p50` is not a number"),
        ("latency_p50\n-1", "is not a number of zero or more"),
        ("latency_p50\n2s", "is not a number"),
        ("latency_p50,latency_p9\n1,2", "x:1: the column \"latency_p9\" is not a metric"),
        ("loss,loss\n1,2", "two columns are named `loss`"),
        ("repeat,loss\n1,2\nAverage,2", "x:3: \"Average\" is not the number of a repeat"),
        ("loss\n101", "loss cannot be 101 %"),
        ("errors\n100", "every request of this repeat failed"),
        ("loss\n", "no row below the header"),
    ] {
        assert_holds(&refusal(typed("x", text)), words);
    }
}

#[test]
fn locust_reads_the_same_after_a_spreadsheet() {
    let original = fixture("locust-2.48-5xx_stats.csv");
    let (header, rows) = original.text.split_once('\n').unwrap();
    let sorted: Vec<_> = rows.lines().rev().collect();
    for text in [
        original.text.replace(',', ";").replace('.', ","),
        format!("\u{feff}Load test,,\r\n\r\n{}", original.text.replace(',', "\t")),
        format!("{}\n{rows}", header.replace(",50%", ",0.5").replace(",99%", ",99.00%")),
        format!("{header}\n{}", sorted.join("\n")),
    ] {
        assert_eq!(figures(&[typed("x", &text)]), figures(std::slice::from_ref(&original)));
    }
}
