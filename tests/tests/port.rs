//! The Cortex-M port, as real firmware in QEMU. The programs are in `embedded/boards/checks`.

use std::sync::LazyLock;

use cedro_tests::qemu::Board;

const BOARDS: [Board; 3] = [Board::MICROBIT, Board::AN385, Board::AN386];

/// What a program printed, as lines of `name: value`.
#[derive(Debug)]
struct Report {
    machine: &'static str,
    text: String,
}

impl Report {
    fn of(board: Board, package: &str, program: &str) -> Self {
        let output = board.run(&board.build(package, program), &[]);
        Self {
            machine: board.machine,
            text: String::from_utf8(output.stdout).unwrap(),
        }
    }

    fn on_every_board(program: &str) -> [Self; 3] {
        BOARDS.map(|board| Self::of(board, "cedro-checks", program))
    }

    fn values(&self, name: &str) -> Vec<&str> {
        let lines = self.text.lines().filter_map(|line| line.split_once(": "));
        lines
            .filter(|line| line.0 == name)
            .map(|line| line.1)
            .collect()
    }

    fn numbers<const N: usize>(&self, name: &str) -> [i64; N] {
        let words = self
            .values(name)
            .into_iter()
            .flat_map(|value| value.split(' '));
        let numbers: Vec<_> = words.filter_map(|word| word.parse().ok()).collect();
        numbers
            .try_into()
            .unwrap_or_else(|_| panic!("{name} in {self:?}"))
    }
}

static SCENES: LazyLock<[Report; 3]> = LazyLock::new(|| Report::on_every_board("scheduling"));

/// In a scene, `name(` is the beginning of a method and `)` is its end.
#[track_caller]
fn assert_scene(name: &str, expected: &str) {
    for report in &*SCENES {
        assert_eq!(report.values(name), [expected], "on {}", report.machine);
    }
}

#[test]
fn urgent_messages_preempt_long_methods_four_deep() {
    assert_scene("nesting", "a( b( c( d( ) ) ) again( ) )");
}

#[test]
fn only_an_earlier_deadline_preempts() {
    assert_scene("not earlier", "first( ) equal( ) later( )");
    assert_scene("send", "sender( urgent( ) ) equal( )");
}

#[test]
fn an_object_is_never_entered_twice() {
    assert_scene("busy receiver", "long( other( ) ) urgent( )");
    assert_scene("lent", "main( ) urgent( )");
}

#[test]
fn cancelling_a_blocked_message_lets_the_next_one_start() {
    assert_scene("cancel", "holder( cancel behind( ) )");
}

#[test]
fn objects_that_call_each_other_do_not_deadlock() {
    assert_scene("crossed calls", "left( partner( ) ) right( partner( ) )");
}

/// `high` needs what `low` holds and what `middle` would hold, had the ceiling let it start.
#[test]
fn a_message_is_blocked_by_one_method_at_most() {
    assert_scene("blocking", "low( unrelated( ) ) high( ) middle( )");
}

#[test]
fn a_full_queue_counts_and_returns_what_it_refuses() {
    assert_scene("full queue", "returned-9 returned-10 returned-11");
    assert_scene("refused", "3");
    assert_scene("high water", "8");
    assert_scene("sum", &(1..=8).sum::<u32>().to_string());
}

#[test]
fn a_missed_deadline_is_counted() {
    assert_scene("missed", "1");
    for report in &*SCENES {
        let [worst] = report.numbers("worst response");
        assert!((150_000..151_000).contains(&worst), "{report:?}");
    }
}

#[test]
fn an_event_that_has_to_wait_keeps_the_time_of_its_interrupt() {
    for report in &*SCENES {
        let [start, baseline, waited] = report.numbers("interrupt");
        assert!((50_000..50_500).contains(&(baseline - start)), "{report:?}");
        assert!((29_000..31_000).contains(&waited), "{report:?}");
    }
}

#[test]
fn a_storm_of_interrupts_spoils_no_register_and_piles_up_no_stack() {
    for report in Report::on_every_board("storm") {
        let [raised, handled, refused, peak] =
            ["raised", "handled", "refused", "peak stack"].map(|name| report.numbers::<1>(name)[0]);
        assert!(refused > 0 && handled > refused, "{report:?}");
        assert_eq!(handled + refused, raised, "{report:?}");
        let [calm] = report.numbers("calm stack");
        assert!(0 < calm && calm < peak && peak < 2_048, "{report:?}");
    }
}

/// Both windows open 4 s before a wrap and last 10 s. The first is cancelled after the wrap.
#[test]
fn a_window_spans_the_wrap_of_the_counter() {
    for report in Report::on_every_board("wrap") {
        let [baseline, now, counter] = report.numbers("match");
        assert_eq!(baseline, (2 << 32) + 6_000_000, "{report:?}");
        assert!((0..5_000).contains(&(now - baseline)), "{report:?}");
        assert!((6_000_000..6_005_000).contains(&counter), "{report:?}");
    }
}

#[test]
fn a_narrow_counter_at_another_rate_keeps_time() {
    for report in Report::on_every_board("narrow") {
        let ticks: [i64; 9] = report.numbers("tick");
        for (second, &[baseline, now, true_time]) in (1..).zip(ticks.as_chunks().0) {
            assert_eq!(baseline, second * 1_000_000, "{report:?}");
            assert!((0..5_000).contains(&(true_time - baseline)), "{report:?}");
            assert!((now - true_time).abs() < 100, "{report:?}");
        }
    }
}

#[test]
fn the_trace_has_every_action_in_order() {
    let report = Report::of(Board::MICROBIT, "cedro-checks", "trace");
    let lines = report
        .text
        .lines()
        .map(|line| line.split_once(": ").unwrap());
    let (actions, times): (Vec<_>, Vec<u64>) = lines
        .map(|(action, time)| (action, time.parse::<u64>().unwrap()))
        .unzip();
    assert_eq!(
        actions.join(", "),
        "Posted LAX, Started LAX, Posted URGENT, Started URGENT, Finished URGENT, \
         Posted LAX, Refused LAX, Cancelled LAX, Finished LAX"
    );
    assert!(times.is_sorted_by(|a, b| a < b), "{report:?}");
}

#[test]
fn small_serial_rings_lose_no_byte() {
    let bytes: Vec<u8> = (1..=u8::MAX).cycle().take(3_000).collect();
    for board in [Board::MICROBIT, Board::AN385] {
        let image = board.build("cedro-checks", "echo");
        let echo = board.run(&image, &[&bytes[..], &[0]].concat()).stdout;
        let expected = [&bytes[..], b"refused 0, overruns 0"].concat();
        assert!(echo == expected, "{board:?} sent {}", echo.escape_ascii());
    }
}

#[test]
fn an_embassy_task_polls_a_query() {
    let name = "cedro-embassy-example";
    let report = Report::of(Board::AN385, name, name);
    assert_eq!(report.text, "left open at 30 s\nthe LED is on\n");
}

/// The count is exact, whatever else the machine is doing.
#[test]
fn a_queued_message_takes_at_most_120_instructions() {
    let report = Report::of(Board::AN385, "cedro-bench", "cedro-send");
    let instructions: u32 = report.text.trim().parse().unwrap();
    assert!((1..=120).contains(&instructions), "{instructions}");
}

#[test]
fn the_led_blinks_on_time() {
    for report in Report::on_every_board("blink") {
        let expected = ["0 true", "5 false", "10 true", "15 false"];
        assert_eq!(report.values("led"), expected, "on {}", report.machine);
    }
}
