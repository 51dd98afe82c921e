//! The downloads are made up, and the APIs are mocks on loopback.

mod common;

use std::{
    collections::BTreeMap,
    fs,
    sync::{Arc, Mutex},
};

use base64::prelude::*;
use serde_json::{Value, json};
use setsort_catalog::{
    Catalog, ColorId, Element,
    bricklink::{Api, Downloads, Keys, PriceBook, SetTitle, link},
    lots::Lots,
    rebrickable,
};
use setsort_proto::{IdSpace, node::Secret};

const CODES: &str = "Item No\tColor\tCode\r\nlong\tRed\t1001\r\nold\tBlack\t1002\r\nnew\tBlack\t1003\r\npin\tBlack\t1004\r\npin\tBlack\t1005\r\nHEAD\tTrans-Clear\t9\r\n";
const COLORS: &str = "Color ID\tColor Name\tRGB\r\n\r\n4\tOrange\tFF7E14\r\n5\tRed\tB30006\r\n11\tBlack\t212121\r\n";
const HEADER: &str = "Type\tItem No\tItem Name\tQty\tColor ID\tExtra?\tAlternate?\tMatch ID\tCounterpart?\n\n";

fn downloads(files: &[(&str, &str)]) -> Downloads {
    let (folder, mut downloads) = (tempfile::tempdir().unwrap(), Downloads::default());
    for (name, text) in [("codes (1).txt", CODES), ("Colors.TXT", COLORS)].iter().chain(files) {
        fs::write(folder.path().join(name), text).unwrap();
        downloads.read(&folder.path().join(name)).unwrap();
    }
    downloads
}

fn linked(downloads: &Downloads) -> (Catalog, Vec<String>) {
    let codes = "1002,b2a,0\n1003,b2b,0\n1004,pin1,0\n1005,pin2,0\n";
    let tables = common::rewritten(|name, text| if name == "elements" { text + codes } else { text });
    link(rebrickable::import(tables.path()).unwrap().catalog, downloads).unwrap()
}

fn meanings(catalog: &Catalog, number: &str) -> Vec<(String, f32)> {
    catalog
        .parts_meant(IdSpace::BrickLink, number)
        .into_iter()
        .map(|(part, share)| (catalog.part(part).number.clone(), share))
        .collect()
}

fn lines(catalog: &Catalog, set: &str) -> Vec<String> {
    let lines = catalog.set(catalog.find_set(set).unwrap()).lines.iter();
    let mut lines = Vec::from_iter(lines.map(|line| {
        let Element { part, color } = catalog.element(line.element);
        format!(
            "{} {} {}/{}/{}",
            catalog.part(part).number,
            catalog.color(color).unwrap().name,
            line.needs,
            line.in_figures,
            line.spares
        )
    }));
    lines.sort();
    lines
}

#[test]
fn ids_map_many_to_many_and_back() {
    let (catalog, _) = linked(&downloads(&[]));
    let ids = catalog.bricklink();
    assert_eq!(meanings(&catalog, "LONG"), [("b1".into(), 1.0)]);
    assert_eq!(["old", "new"].map(|number| meanings(&catalog, number)), [[("b2a".into(), 1.0)], [("b2b".into(), 1.0)]]);
    assert_eq!(meanings(&catalog, "pin"), [("pin1".into(), 0.5), ("pin2".into(), 0.5)]);
    assert_eq!((ids.colors(5), ids.colors(4)), (vec![(ColorId(4), 1.0)], vec![]), "colour 4 is orange there");
    let back = |part, color| ids.ids_of(catalog.element_of(part, color).unwrap());
    assert_eq!(
        [back("b1", 4), back("b1", 0), back("b2a", 0), back("head", 4), back("head", 47), back("torso", 4)],
        [Some(("long", 5)), Some(("long", 11)), Some(("old", 11)), Some(("HEAD", 5)), None, None]
    );
    assert_eq!([0, 4, 47].map(|color| ids.color_id(ColorId(color))), [Some(11), Some(5), None]);
    let pieces = |has_id: fn(&str) -> bool| -> f64 {
        let lines = catalog.sets().iter().flat_map(|set| &set.lines);
        lines
            .filter(|line| has_id(&catalog.part(catalog.element(line.element).part).number))
            .map(|line| f64::from(line.needs))
            .sum()
    };
    assert_eq!(ids.coverage(), pieces(|part| !["head", "torso"].contains(&part)) / pieces(|_| true));
}

#[test]
fn with_no_downloads_equal_part_numbers_match_and_colour_numbers_never() {
    let catalog = common::catalog();
    assert_eq!((meanings(&catalog, "b1"), catalog.bricklink().colors(4)), (vec![("b1".into(), 1.0)], vec![]));
    assert_eq!((catalog.find_color(" RED"), catalog.bricklink().coverage()), (Some(ColorId(4)), 0.0));
}

#[test]
fn a_downloaded_inventory_adds_a_set_and_linking_again_changes_nothing() {
    let rows = "P\tlong\tBrick\t3\t5\tN\tN\t0\tN\t\nP\tlong\tBrick\t1\t5\tY\tN\t0\tN\t\nP\told\tBrick\t9\t11\tN\tY\t1\tN\t\n\
        P\tlongc01\tBrick\t9\t5\tN\tN\t0\tY\t\nP\tx9\t2\" Thing\t2\t4\tN\tN\t0\tN\t\nP\tstk\tSticker Sheet for Set 99\t1\t0\tN\tN\t0\tN\t\n\
        M\tfig1\tFigure\t2\t0\tN\tN\t0\tN\t\nM\tfig2\tFigure\t1\t0\tN\tN\t0\tN\t\n";
    let (set, figure) = (HEADER.to_owned() + rows, HEADER.to_owned() + "P\ttorso\tTorso\t1\t5\tN\tN\t0\tN\n");
    let downloads =
        downloads(&[("S-99-1.txt", &set), ("S-10-1.txt", &set), ("S-20-1.txt", &set), ("M-fig1.txt", &figure)]);
    let (catalog, notes) = linked(&downloads);
    assert_eq!(lines(&catalog, "99"), ["b1 Red 3/0/1", "torso Red 2/2/0", "x9 Orange 2/0/0"]);
    assert_eq!(lines(&catalog, "bl-20-1"), lines(&catalog, "99"), "it shares only its number with the boat");
    let &[(figure, 2)] = &catalog.set(catalog.find_set("99").unwrap()).figures[..] else {
        panic!("it has two of a figure")
    };
    assert_eq!(catalog.figure(figure).parts, [(catalog.element_of("torso", 4).unwrap(), 1)]);
    assert_eq!(lines(&catalog, "10"), lines(&common::catalog(), "10"));
    assert!(
        notes.iter().any(|note| note.contains("import M-fig2.txt"))
            && notes.iter().any(|note| note.contains("10-1 keeps"))
    );
    assert_eq!(link(linked(&downloads).0, &downloads).unwrap().0, catalog);
}

#[test]
fn a_list_of_parts_reads_the_same_from_xml_bsx_and_a_table() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).map(|()| Lots::read(&folder.path().join(name))).unwrap()
    };
    let table = read("a.txt", &format!("{HEADER}P\t3001\tBrick\t2\t5\tN\tN\t0\tN")).unwrap();
    let wanted = "<INVENTORY><ITEM><ITEMTYPE>P</ITEMTYPE><ITEMID> 3001 </ITEMID><COLOR>5</COLOR><MINQTY>2</MINQTY></ITEM></INVENTORY>";
    let bsx = "\u{feff}<?xml version=\"1.0\"?><!DOCTYPE BrickStoreXML><BrickStoreXML><Inventory><Item><ItemID>3001</ItemID>\
        <ItemTypeID>P</ItemTypeID><ColorID>5</ColorID><ItemName>A &amp; B</ItemName><Qty>2</Qty><DifferenceBaseValues Qty=\"7\"/></Item>\
        <Item><ItemID>9</ItemID><Status>X</Status></Item></Inventory></BrickStoreXML>";
    assert_eq!([&read("b.XML", wanted).unwrap(), &read("c.bsx", bsx).unwrap()], [&table; 2]);
    assert_eq!(read("d.csv", "Part,Color,Quantity\n3001,5,2").unwrap(), Lots { ids: IdSpace::Rebrickable, ..table });
    for (text, cause) in
        [(&wanted[..60], "XML"), (&wanted.replace("</INVENTORY>", ""), "cut short"), (&"<a>".repeat(9999), "nested")]
    {
        assert!(read("e.xml", text).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

/// `answer` gets the address and the Authorization header. Returns the mock's own address, and those asked for.
fn mock(answer: impl Fn(&str, &str) -> (u16, Value) + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let (server, asked) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (base, log) = (format!("http://{}", server.server_addr()), asked.clone());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let key =
                request.headers().iter().find(|header| header.field.equiv("Authorization")).unwrap().value.to_string();
            log.lock().unwrap().push(request.url().to_owned());
            let (status, body) = answer(&format!("http://{}{}", server.server_addr(), request.url()), &key);
            let response = tiny_http::Response::from_string(body.to_string()).with_status_code(status);
            request.respond(response.with_header("Retry-After: 0".parse::<tiny_http::Header>().unwrap())).unwrap();
        }
    });
    (base, asked)
}

/// By RFC 5849, and not by the library that signs.
fn is_signed(url: &str, header: &str) -> bool {
    let escape = |text: &str| {
        String::from_iter(text.bytes().map(|b| match b {
            b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(b).to_string(),
            _ => format!("%{b:02X}"),
        }))
    };
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let pairs =
        header.trim_start_matches("OAuth ").split(',').chain(query.split('&')).filter_map(|pair| pair.split_once('='));
    let mut fields: BTreeMap<_, _> = pairs.map(|(name, value)| (name.trim(), value.trim_matches('"'))).collect();
    let given = fields.remove("oauth_signature").unwrap();
    let joined = Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={value}"))).join("&");
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, b"CS&TS");
    let signature = ring::hmac::sign(&key, format!("GET&{}&{}", escape(path), escape(&joined)).as_bytes());
    escape(&BASE64_STANDARD.encode(signature)) == given && fields["oauth_version"] == "1.0"
}

fn store(token_secret: &str, calls_per_day: u32) -> (Keys, Arc<Mutex<Vec<String>>>) {
    let (url, asked) = mock(|url, header| {
        let entry = |no, kind, quantity, extra, is_alternate| json!({ "item": { "no": no, "type": kind }, "color_id": 5, "quantity": quantity, "extra_quantity": extra, "is_alternate": is_alternate });
        let data = match url.split_once("/items/").unwrap().1 {
            _ if !is_signed(url, header) => {
                return (
                    200,
                    json!({ "meta": { "code": 401, "message": "BAD_OAUTH_REQUEST", "description": "key CK" } }),
                );
            }
            "SET/99-1" => json!({ "no": "99-1", "type": "SET", "name": "Tom &#39;n&#39; Tub", "year_released": 2026 }),
            "SET/99-1/subsets" => {
                json!([{ "entries": [entry("long", "PART", 4, 1, false), entry("old", "PART", 3, 0, true)] }, { "entries": [entry("fig1", "MINIFIG", 1, 0, false)] }])
            }
            "MINIFIG/fig1/subsets" => json!([{ "entries": [entry("torso", "PART", 1, 0, false)] }]),
            "SET/10-1/price?guide_type=sold&new_or_used=U" => json!({ "qty_avg_price": "12.5000" }),
            "SET/70-1" => json!({ "name": "Big Farm", "year_released": 1987 }),
            "SET/70-2" => json!({ "name": "Playhouse", "year_released": 2010 }),
            "SET/70-1/price?guide_type=sold&new_or_used=U" => json!({ "qty_avg_price": "5" }),
            "SET/70-2/price?guide_type=sold&new_or_used=U" => json!({ "qty_avg_price": "80" }),
            "SET/11-1/price?guide_type=sold&new_or_used=U" => json!({ "qty_avg_price": "0.0000" }),
            _ => return (200, json!({ "meta": { "code": 404 }, "data": {} })),
        };
        (200, json!({ "meta": { "code": 200 }, "data": data }))
    });
    let [consumer_key, consumer_secret, token, token_secret] =
        ["CK", "CS", "TV", token_secret].map(|text| Secret(text.into()));
    (Keys { consumer_key, consumer_secret, token, token_secret, currency: None, calls_per_day, url: Some(url) }, asked)
}

#[test]
fn a_set_is_added_by_number_with_its_minifigures() {
    let (api, mut downloads) = (Api::new(store("TS", 0).0), downloads(&[]));
    assert_eq!(api.add_set(" 99", &mut downloads).unwrap(), "99-1");
    let (catalog, _) = linked(&downloads);
    assert_eq!(lines(&catalog, "99"), ["b1 Red 3/0/1", "torso Red 1/1/0"]);
    assert_eq!(catalog.sets().last().map(|set| (&set.name[..], set.year)), Some(("Tom 'n' Tub", 2026)));
    for number in ["98", "../../orders?x=99-1"] {
        assert!(api.add_set(number, &mut downloads).unwrap_err().to_string().starts_with("BrickLink has no set"));
    }
    let refusal = Api::new(store("wrong", 0).0).add_set("99", &mut downloads).unwrap_err().to_string();
    assert!(refusal.ends_with("401: BAD_OAUTH_REQUEST key (secret)"), "{refusal}");
}

#[test]
fn prices_are_cached_across_restarts_and_calls_keep_to_the_days_allowance() {
    const DAY: u64 = 86_400;
    let ((keys, asked), folder) = (store("TS", 6), tempfile::tempdir().unwrap());
    let mut book = PriceBook::open(Api::new(keys.clone()), folder.path());
    let title = |number: &str| SetTitle { number: number.into(), name: "Crane".into(), year: Some(1990) };
    ["10-1", "11-1", "20-1"].iter().for_each(|set| book.refresh(DAY, &title(set)).unwrap());
    let mut book = PriceBook::open(Api::new(keys), folder.path());
    assert_eq!(
        ["10-1", "11-1", "20-1"].map(|set| (book.price(set), book.is_due(30 * DAY, set))),
        [(Some(12.5), false), (None, false), (None, false)]
    );
    assert!(book.refresh(2 * DAY - 1, &title("30-1")).unwrap_err().to_string().contains("used up"));
    assert!(!book.is_due(2 * DAY, "30-1") && book.is_due(31 * DAY, "10-1"));
    assert_eq!(asked.lock().unwrap().len(), 6, "a set takes two calls");
    book.refresh(2 * DAY + 3600, &title("30-1")).unwrap();
}

#[test]
fn a_set_does_not_get_the_price_of_another_that_has_its_number_on_bricklink() {
    let folder = tempfile::tempdir().unwrap();
    let mut book = PriceBook::open(Api::new(store("TS", 100).0), folder.path());
    let mut price = |name: &str, year| {
        book.refresh(0, &SetTitle { number: "70-1".into(), name: name.into(), year: Some(year) }).unwrap();
        book.price("70-1")
    };
    assert_eq!(
        [price("Farm", 1988), price("Playhouse Set", 2010), price("Castle", 1999)],
        [Some(5.0), Some(80.0), None]
    );
}

#[test]
fn a_price_cache_of_the_first_release_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    let cache = r#"{"currency":null,"prices":{"10-1":[86400,12.5],"11-1":[86400,null]},"calls":{"24":2}}"#;
    fs::write(folder.path().join("bricklink-prices.json"), cache).unwrap();
    let book = PriceBook::open(Api::new(store("TS", 0).0), folder.path());
    assert_eq!((book.price("10-1"), book.is_due(86_400, "11-1")), (Some(12.5), false));
}

#[test]
fn rebrickables_api_is_read_page_by_page_through_a_429() {
    let has_refused = Mutex::new(false);
    let (url, _) = mock(move |url, key| {
        let page = |next: Option<&str>, results| (200, json!({ "count": 3, "next": next, "results": results }));
        match url.split_once("/lego/").unwrap().1.split_once('&').unwrap().0 {
            _ if key != "key K" => (401, json!({})),
            "colors/?page=1" => {
                page(None, json!([{ "id": 47, "external_ids": { "BrickLink": { "ext_ids": [12, null] } } }]))
            }
            "parts/?page=1" => {
                page(Some("more"), json!([{ "part_num": "torso", "external_ids": { "BrickLink": ["973", "973c00"] } }]))
            }
            _ if !std::mem::replace(&mut has_refused.lock().unwrap(), true) => (429, json!({})),
            _ => page(
                None,
                json!([{ "part_num": "head", "external_ids": { "BrickLink": ["3626"] } }, { "part_num": "b1", "external_ids": {} }]),
            ),
        }
    });
    let mut downloads = Downloads::default();
    assert!(
        rebrickable::fetch_ids(&url, &Secret("L".into()), &mut downloads, |_, _| {})
            .unwrap_err()
            .to_string()
            .contains("key")
    );
    rebrickable::fetch_ids(&url, &Secret("K".into()), &mut downloads, |_, _| {}).unwrap();
    let (catalog, _) = linked(&downloads);
    assert_eq!(
        ["973", "973c00", "3626"].map(|number| meanings(&catalog, number)[0].0.clone()),
        ["torso", "torso", "head"]
    );
    assert_eq!(catalog.bricklink().colors(12), [(ColorId(47), 1.0)]);
}

#[test]
fn an_export_is_in_its_sites_own_ids_and_lists_what_has_none() {
    use setsort_catalog::export::Format;
    use setsort_proto::{Inventory, Lot};

    let (catalog, _) = linked(&downloads(&[]));
    let lots = [("b1", 4, 2), ("pin1", 0, 1), ("pin2", 0, 3), ("b1", 777, 5)];
    let lots = lots.map(|(part, color, quantity)| Lot { part: part.into(), color, quantity }).into();
    let export = |format: Format| {
        format.export(&catalog, &Inventory { lots: Vec::clone(&lots), unnamed: vec![("Not read".into(), 7)] }, "<a>")
    };
    let wanted = "<INVENTORY>
 <ITEM><ITEMTYPE>P</ITEMTYPE><ITEMID>long</ITEMID><COLOR>5</COLOR><MINQTY>2</MINQTY><REMARKS>&lt;a&gt;</REMARKS></ITEM>
 <ITEM><ITEMTYPE>P</ITEMTYPE><ITEMID>pin</ITEMID><COLOR>11</COLOR><MINQTY>4</MINQTY><REMARKS>&lt;a&gt;</REMARKS></ITEM>
</INVENTORY>
";
    assert_eq!(export(Format::Xml).text, wanted);
    assert!(
        export(Format::Bsx)
            .text
            .contains("<Item><ItemID>pin</ItemID><ItemTypeID>P</ItemTypeID><ColorID>11</ColorID><Qty>4</Qty>")
    );
    assert_eq!(Vec::from_iter(export(Format::Bsx).left_out.into_iter().map(|(_, pieces)| pieces)), [5, 7]);
    assert_eq!(export(Format::Csv).text, "Part,Color,Quantity\nb1,4,2\nb1,777,5\npin1,0,1\npin2,0,3\n");
}
