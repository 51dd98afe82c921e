mod common;

use std::{fs, path::Path};

use common::{failure, setsort, stdout};

#[test]
fn a_failed_import_names_the_line_and_keeps_the_old_catalogue() {
    let home = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| setsort(home.path()).args(arguments).output().unwrap();
    assert!(failure(&run(&["catalog", "info"])).contains("setsort catalog fetch"));

    let tables = Path::new(env!("CARGO_MANIFEST_DIR")).join("../controller/catalog/tests/tables");
    for table in tables.read_dir().unwrap().map(Result::unwrap) {
        fs::copy(table.path(), home.path().join(table.file_name())).unwrap();
    }
    assert!(stdout(&run(&["catalog", "import", "."])).starts_with("Imported 4 sets"));
    fs::write(
        home.path().join("sets.csv"),
        "set_num,name,year,theme_id,num_parts\n1-1,One,1990,1,0\n2-1,Two,soon,1,0\n",
    )
    .unwrap();
    assert!(failure(&run(&["catalog", "import", "."])).contains("sets.csv, line 3: year is \"soon\""));

    fs::write(home.path().join("prices.csv"), "set_num,price\n10-1,24\n").unwrap();
    fs::write(home.path().join("setsort.toml"), "[controller]\nprices = 'prices.csv'\neconomics.smallest_set = 5")
        .unwrap();
    assert!(
        stdout(&run(&["catalog", "show", "10"])).starts_with("10-1 Crane (1990)\nPrice: 24.00\nNeeds 12 pieces, 4 of")
    );
    assert!(stdout(&run(&["catalog", "show", "11-1"])).contains("Price: 24.00 (estimated)"));
    assert!(stdout(&run(&["catalog", "info"])).contains("1 have a price, and 2 an estimate"));
}
