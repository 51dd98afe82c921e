//! Against a mock on loopback, with made-up replies.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use setsort_proto::{IdSpace, Reading, Thing};
use setsort_vision_bridge::{
    camera::{Blob, View},
    classifier::{Calibration, Classifier, Example, Reply, calibration_error},
    settings::ClassifierSettings,
};
use tiny_http::{Header, Response, Server};

const BRICK: &str = r#"{"items":[{"id":"3001","type":"part","score":0.97},{"id":"3002","type":"part","score":0.6}],
    "colors":[{"id":"5","name":"Red","score":0.9}]}"#;

type Log = Arc<Mutex<Vec<(Instant, Vec<u8>)>>>;

/// `answer` gets the number of the request.
fn mock(answer: impl Fn(usize) -> (u16, &'static str) + Send + Sync + 'static) -> (ClassifierSettings, Log) {
    let (server, log, answer) = (Server::http("127.0.0.1:0").unwrap(), Log::default(), Arc::new(answer));
    let (url, its_log) = (format!("http://{}/predict/", server.server_addr()), log.clone());
    thread::spawn(move || {
        for (number, mut request) in server.incoming_requests().enumerate() {
            let (mut body, answer) = (Vec::new(), answer.clone());
            request.as_reader().read_to_end(&mut body).unwrap();
            its_log.lock().unwrap().push((Instant::now(), body));
            thread::spawn(move || {
                let (status, body) = answer(number);
                let headers =
                    ["Retry-After: 1", "Location: /elsewhere"].map(|header| header.parse::<Header>().unwrap());
                request.respond(
                    headers
                        .into_iter()
                        .fold(Response::from_string(body).with_status_code(status), Response::with_header),
                )
            });
        }
    });
    (
        ClassifierSettings { url: Some(url), per_second: 1000.0, timeout_ms: 60_000, ..ClassifierSettings::default() },
        log,
    )
}

fn read(classifier: &Classifier) -> Result<Reading, String> {
    let view = View {
        picture: image::RgbImage::new(90, 90).into(),
        blob: Blob { bounds: [30, 30, 90, 60], ..Blob::default() },
    };
    let outcome = classifier.read(&[view.clone(), view.clone(), view], Some([1, 2, 3]), Instant::now());
    outcome.map(|(reading, _)| reading).map_err(|error| format!("{error:#}"))
}

#[test]
fn the_best_views_are_posted_and_the_reply_becomes_probabilities() {
    let (settings, log) = mock(|_| (200, BRICK));
    let reading = read(&Classifier::new(&settings).unwrap()).unwrap();
    assert_eq!(
        String::from_utf8_lossy(&log.lock().unwrap()[0].1)
            .matches(r#"name="query_image"; filename="piece.jpg""#)
            .count(),
        2
    );
    assert_eq!((reading.ids, reading.top_part(), reading.top_color()), (IdSpace::BrickLink, Some("3001"), Some(5)));
    assert_eq!((reading.top_color_name(), reading.measured_color), (Some("Red"), Some([1, 2, 3])));
    assert!((0.99..1.0).contains(&reading.parts.iter().map(|guess| guess.1).sum::<f32>()));
}

#[test]
fn nothing_is_sent_unless_the_settings_name_a_classifier() {
    assert!(Classifier::new(&ClassifierSettings::default()).is_none());
}

#[test]
fn requests_overlap_and_keep_to_the_rate() {
    // None is answered until all have come.
    let all_came = std::sync::Barrier::new(4);
    let (settings, log) = mock(move |_| (all_came.wait(), (200, BRICK)).1);
    let (classifier, started) =
        (Classifier::new(&ClassifierSettings { per_second: 10.0, ..settings }).unwrap(), Instant::now());
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| read(&classifier).unwrap()))));
    assert!(log.lock().unwrap()[3].0 >= started + Duration::from_millis(300));
}

#[test]
fn after_a_429_it_waits_as_told_and_asks_again() {
    let (settings, log) = mock(|number| if number == 0 { (429, "") } else { (200, BRICK) });
    assert_eq!(read(&Classifier::new(&settings).unwrap()).unwrap().top_part(), Some("3001"));
    let log = log.lock().unwrap();
    assert!(log.len() == 2 && log[1].0 >= log[0].0 + Duration::from_secs(1));
}

#[test]
fn a_failure_ends_with_its_cause_and_no_redirect_is_followed() {
    for (status, body, cause, requests) in
        [(500, "", "500", 2), (307, "", "307", 2), (200, "<html>", "cannot be read", 1), (429, "", "no turn", 1)]
    {
        let (settings, log) = mock(move |_| (status, body));
        let timeout_ms = if status == 429 { 900 } else { settings.timeout_ms };
        let error = read(&Classifier::new(&ClassifierSettings { timeout_ms, ..settings }).unwrap()).unwrap_err();
        assert!(error.contains(cause) && log.lock().unwrap().len() == requests, "{error}");
    }
    let (settings, _) = mock(|_| (thread::sleep(Duration::from_secs(600)), (200, BRICK)).1);
    assert!(
        read(&Classifier::new(&ClassifierSettings { timeout_ms: 200, ..settings }).unwrap())
            .unwrap_err()
            .contains("timeout")
    );
}

#[test]
fn a_command_gets_the_crops_as_files_and_is_killed_if_it_hangs() {
    let run = |script: &str, timeout_ms| {
        let command = ["sh", "-c", script, "sh"].map(str::to_owned).into();
        read(
            &Classifier::new(&ClassifierSettings {
                command,
                timeout_ms,
                folder: ".".into(),
                ..ClassifierSettings::default()
            })
            .unwrap(),
        )
    };
    let counting = r#"test -s "$2" && echo "{\"items\":[{\"id\":$#,\"score\":0.9}]}""#;
    assert_eq!(run(counting, 60_000).unwrap().top_part(), Some("2"));
    assert!(run("exit 3", 60_000).unwrap_err().contains("exit status: 3"));
    assert!(run("exec sleep 600", 200).unwrap_err().contains("in time"));
}

#[test]
fn what_is_not_a_part_is_said_to_be_so_and_an_empty_reply_is_an_unread_piece() {
    let reading = |items| {
        serde_json::from_value::<Reply>(json!({ "items": items }))
            .unwrap()
            .reading(IdSpace::BrickLink, &Calibration::default())
    };
    let part = json!({ "id": "3001", "type": "part", "score": 0.7 });
    for (kind, thing) in [("fig", Thing::Figure), ("set", Thing::Other), ("sticker", Thing::Other)] {
        let reading = reading(json!([part, { "id": "x1", "type": kind, "score": 0.9 }]));
        assert_eq!((reading.thing, reading.top_part(), reading.parts.len()), (thing, Some("x1"), 1));
    }
    assert_eq!(reading(json!([])), Reading { ids: IdSpace::BrickLink, ..Reading::default() });
}

#[test]
fn a_fit_recovers_the_law_that_made_the_replies() {
    let truth = Calibration { slope: 2.0, offset: -3.0, runner_up: 0.25 };
    let example = |index: usize| {
        let (scores, roll) =
            (vec![0.55 + 0.44 * (index as f32 * 0.754_877_7).fract(), 0.5], (index as f32 * 0.569_840_3).fract());
        let chances = truth.probabilities(&scores);
        Example { scores, true_rank: [chances[0], chances[0] + chances[1]].iter().position(|upto| roll < *upto) }
    };
    let examples: Vec<_> = (0..1500).map(example).collect();
    let fit = Calibration::fit(examples.iter());
    assert!(
        (fit.slope - 2.0).abs() < 0.15 && (fit.offset + 3.0).abs() < 0.25 && (fit.runner_up - 0.25).abs() < 0.03,
        "{fit:?}"
    );
    assert!(calibration_error(&Calibration::cross_validated_claims(&examples)) < 0.02);
    assert!(calibration_error(&Calibration::AS_GIVEN.claims(&examples)) > 0.2);
}
