use std::sync::Arc;

use serde_json::{Value, json};
use setsort_catalog::Prices;
use setsort_engine::{Economics, Knowledge};

const START: &str = r#"{"op":"start","buckets":6}"#;

fn knowledge() -> Arc<Knowledge> {
    let catalog = setsort_sim::made_up_catalog(300).catalog;
    let prices = Prices::new(&catalog, []);
    Arc::new(Knowledge::new(catalog, prices, Economics::default(), None))
}

fn converse(knowledge: &Arc<Knowledge>, requests: &[String]) -> Vec<Value> {
    let mut output = Vec::new();
    setsort_controller::pipe::serve(knowledge.clone(), requests.join("\n").as_bytes(), &mut output).unwrap();
    let replies: Vec<_> =
        String::from_utf8(output).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(replies.len(), requests.len());
    replies
}

/// The number of a set of middling size, and a request for each of its pieces.
fn one_set(Knowledge { catalog, .. }: &Knowledge) -> (String, Vec<String>) {
    let is_plain = |&set: &_| (150..300).contains(&catalog.set(set).size()) && catalog.identical_to(set).count() == 0;
    let set = catalog.set(catalog.set_ids().find(is_plain).unwrap());
    let copy = |copy| set.lines.iter().filter(move |line| line.needs > copy).map(|line| catalog.element(line.element));
    let pieces = (0..300).flat_map(copy).map(|element| {
        json!({"op": "piece", "parts": [[catalog.part(element.part).number, 1]], "colors": [[element.color.0, 1]]})
            .to_string()
    });
    (set.number.clone(), pieces.collect())
}

#[test]
fn a_set_is_named_and_packed_from_the_bucket_that_got_its_pieces() {
    let knowledge = knowledge();
    let (number, pieces) = one_set(&knowledge);
    let start = json!({"op": "start", "buckets": 6, "pieces": pieces.len(), "max_passes": 1}).to_string();
    let ending = [r#"{"op":"sets","top":1}"#, r#"{"op":"end_pass"}"#, &pieces[0]].map(String::from);
    let replies = converse(&knowledge, &[&[start], &pieces[..], &ending].concat());
    let [started, .., last_piece, sets, orders, too_late] = &replies[..] else { unreachable!() };
    assert_eq!(*started, json!({}));
    assert_eq!((&sets["sets"][0]["set"], sets["sets"].as_array().unwrap().len()), (&json!(number), 1));
    assert!(sets["sets"][0]["probability"].as_f64().unwrap() > 0.99);
    assert_eq!((&orders["pack"][0]["set"], &orders["pack"][0]["from"][0]), (&json!(number), &last_piece["bucket"]));
    assert_eq!((&orders["pack"][0]["price_is_estimate"], &orders["feed"]), (&json!(true), &json!([])));
    assert!(too_late["error"].as_str().unwrap().contains("finished"));
}

#[test]
fn a_bad_line_gets_its_cause_and_changes_nothing() {
    let bad = [
        ("", "not a JSON object"),
        (r#"{"op":"piece","parts":["#, "EOF"),
        (r#"{"op":"sort"}"#, "unknown variant `sort`"),
        (r#"{"op":"start"}"#, "buckets"),
        (r#"{"op":"start","buckets":2}"#, "3 to 1000 buckets"),
        (r#"{"op":"start","buckets":9,"pieces":1e30}"#, "at most"),
        (r#"{"op":"piece","parts":[["m1",-0.5]],"colors":[]}"#, "between 0 and 1"),
        (&format!(r#"{{"op":"piece","parts":{}"#, "[".repeat(5000)), "recursion limit"),
        (&"x".repeat(1 << 20), "longer than"),
    ];
    let knowledge = knowledge();
    let (_, pieces) = one_set(&knowledge);
    let clean = [&[START.to_owned()], &pieces[..], &[r#"{"op":"end_pass"}"#.to_owned()]].concat();
    let mut spoilt = clean.clone();
    spoilt.splice(20..20, bad.map(|(line, _)| line.to_owned()));

    let mut replies = converse(&knowledge, &spoilt);
    for (reply, (_, cause)) in replies.drain(20..20 + bad.len()).zip(bad) {
        assert!(reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_eq!(replies, converse(&knowledge, &clean));
}

#[test]
fn unread_and_unknown_pieces_get_the_safe_bucket() {
    let requests = [
        r#"{"op":"end_pass"}"#,
        START,
        r#"{"op":"piece","parts":[],"colors":[]}"#,
        r#"{"op":"piece","parts":[["zz",1]],"colors":[[1,1]]}"#,
    ];
    let replies = converse(&knowledge(), &requests.map(String::from));
    assert!(replies[0]["error"].as_str().unwrap().contains("`start` first"));
    assert_eq!(
        replies[2..],
        [json!({"bucket": 0}), json!({"bucket": 0, "warning": "part \"zz\" is not in the catalogue"})]
    );
}

#[test]
fn hints_capacity_and_explanations_go_through_the_pipe() {
    let knowledge = knowledge();
    let (number, pieces) = one_set(&knowledge);
    let start = |hints| {
        json!({"op": "start", "buckets": 12, "capacity": 10, "pieces": pieces.len(), "hints": hints}).to_string()
    };
    let questions =
        [json!({"op": "explain", "piece": 0}), json!({"op": "explain", "set": number})].map(|q| q.to_string());
    let requests =
        [&[start(json!({"themes": ["Nowhere"]})), start(json!({"sets": [number]}))], &pieces[..130], &questions]
            .concat();
    let replies = converse(&knowledge, &requests);
    let [bad_hint, _, routed @ .., reason, evidence] = &replies[..] else { unreachable!() };
    assert_eq!(bad_hint["error"], "the catalogue has no theme \"Nowhere\"");
    // The hinted set gets even the first piece, and overflows until no bucket is free.
    assert!(routed[..100].iter().enumerate().all(|(piece, reply)| reply["bucket"] == 2 + piece / 10), "{routed:?}");
    assert_eq!(routed[99]["make_room"]["shelve"][9], json!({"bucket": 11, "label": "A"}));
    assert!(reason["reason"].as_str().unwrap().starts_with(&number), "{reason}");
    assert!(evidence["speaks_for"][0]["factor"].as_f64().unwrap() > 10.0, "{evidence}");
}

#[test]
fn a_question_changes_no_later_reply() {
    let knowledge = knowledge();
    let tub = setsort_sim::TrueTub::fill(&knowledge.catalog, setsort_sim::Recipe::household(5), None, 1).unwrap();
    let mut workshop = setsort_sim::Workshop::new(knowledge.clone(), tub, setsort_sim::Faults::USUAL, 1);
    let piece = |(_, reading): (_, setsort_proto::Reading)| {
        json!({"op": "piece", "parts": reading.parts, "colors": reading.colors}).to_string()
    };
    let pieces = Vec::from_iter(std::iter::from_fn(|| workshop.feed()).map(piece));
    let plain = [&[START.to_owned()], &pieces[..], &[r#"{"op":"end_pass"}"#.to_owned()]].concat();
    let questions = [r#"{"op":"sets"}"#, r#"{"op":"explain","set":"M1003-1"}"#].map(String::from);
    let curious = Vec::from_iter(plain.chunks(40).flat_map(|requests| [requests, &questions].concat()));

    let replies = converse(&knowledge, &curious);
    let to_others = curious.iter().zip(replies).filter(|(request, _)| !questions.contains(request));
    assert_eq!(Vec::from_iter(to_others.map(|(_, reply)| reply)), converse(&knowledge, &plain));
}
