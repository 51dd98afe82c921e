//! Sweeping the machine, and feeding the hold again.

mod common;

use common::{Desk, LAYOUT, refused};
use setsort_proto::*;

#[test]
fn sweeps_of_the_machine_go_on_while_they_pay_and_outlast_a_restart() {
    let mut desk = Desk::sorting();
    desk.feed(|_, routed| routed);
    let mut sweep = |found| {
        desk.ask(Act::Swept(found));
        desk.restart();
        desk.status().searches.remove(0)
    };
    assert_eq!(sweep(135), Search { of: Searched::Machine, counts: vec![135], left: None, is_worth_another: true });
    assert!(sweep(48).is_worth_another);
    let [.., sixth, _, _, _, _, last] = [11, 4, 3, 0, 0, 0, 0, 0, 0].map(sweep);
    assert!((sixth.left.unwrap().p_any - 0.58).abs() < 0.01 && !last.is_worth_another, "{sixth:?} {last:?}");
    assert!(refused(desk.ask(Act::Swept(u32::MAX)), "at most"));
}

#[test]
fn feeding_the_hold_again_finds_fewer_each_time_and_completes_the_sets() {
    let mut desk = Desk::sorting();
    let misses_some = |serial: usize, routed| if serial.is_multiple_of(3) { LAYOUT.safe } else { routed };
    desk.feed(misses_some);
    for round in 0..4 {
        desk.ask(Act::EndPass { finish: false });
        desk.ask(Act::FeedAgain);
        if round == 1 {
            desk.restart();
        }
        desk.wait(2);
        let orders = desk.status().orders.unwrap();
        assert_eq!(orders, Orders { feed: vec![Place::Bucket(LAYOUT.safe)], ..Orders::default() });
        desk.workshop.floor.end_pass(&orders);
        desk.ask(Act::Confirm);
        desk.feed(misses_some);
    }
    desk.ask(Act::EndPass { finish: false });
    let search = desk.status().searches.remove(0);
    assert!(
        search.of == Searched::Hold && search.counts.len() == 4 && search.counts.is_sorted_by(|a, b| a > b),
        "{search:?}"
    );
    let held = desk.status().places[usize::from(LAYOUT.safe.0)].pieces;
    assert!(
        (1..=held.into()).contains(&search.left.unwrap().high) && held < search.counts[2],
        "{search:?}, {held} held"
    );

    while desk.work(1000) {}
    let score = desk.workshop.score();
    assert!(score.tub.iter().all(|set| set.packed.as_ref().unwrap().completeness == 1.0), "{score:?}");
}

#[test]
fn advice_on_the_hold_is_what_the_orders_do() {
    for (every, finishes) in [(2, false), (3, false), (3, true)] {
        let mut desk = Desk::sorting();
        let misses_some = |serial: usize, routed| if serial.is_multiple_of(every) { LAYOUT.safe } else { routed };
        for _ in 0..3 {
            desk.feed(misses_some);
            desk.ask(Act::EndPass { finish: false });
            desk.ask(Act::FeedAgain);
            desk.work(0);
        }
        desk.feed(misses_some);
        desk.ask(Act::EndPass { finish: finishes });
        let status = desk.status();
        assert_eq!(
            (status.searches[0].is_worth_another, status.orders.unwrap().feed.is_empty()),
            (!finishes, finishes)
        );
    }
}
