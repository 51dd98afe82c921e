//! How long a part is, which decides whether a rig can take it.

use crate::{Catalog, Part, PartId};

const STUD_MM: f32 = 8.0;
/// LDraw's unit, in which steel axles are named.
const LDU_MM: f32 = 0.4;
const BRICK_HEIGHT_MM: f32 = 9.6;
/// A 2 x 4 brick is 32 mm long and weighs 2.3 g, and a part is taken to be as compact as that.
const MM_PER_CUBE_ROOT_OF_GRAMS: f32 = 24.0;

impl Catalog {
    /// The longest side in millimetres: by BrickLink's size, or else the size in the part's name, or else its weight.
    pub fn length_mm(&self, part: PartId) -> Option<f32> {
        let part = self.part(part);
        let by_weight = || part.grams.map(|grams| MM_PER_CUBE_ROOT_OF_GRAMS * libm::cbrtf(grams));
        part.size.map(|size| longest_side(&size)).or_else(|| length_in_name(part)).or_else(by_weight)
    }
}

/// The third measure is a height in bricks.
fn longest_side(measures: &[f32]) -> f32 {
    measures.iter().zip([STUD_MM, STUD_MM, BRICK_HEIGHT_MM]).map(|(measure, unit)| measure * unit).fold(0.0, f32::max)
}

/// Reads names such as "Plate 2 x 12", "Technic Axle 10", "Bar 6L" and "Tyre 30.4 x 14".
fn length_in_name(Part { name, .. }: &Part) -> Option<f32> {
    let words: Vec<_> = name.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let number = |word: &str| word.parse::<f32>().ok().filter(|number| number.is_finite());
    let Some(first) = words.windows(3).position(|three| three[1] == "x" && number(three[0]).is_some()) else {
        let of_axle = words.strip_prefix(&["Technic", "Axle"]).and_then(|rest| number(rest.first()?));
        let of_bar = || words.iter().find_map(|word| number(word.strip_suffix('L')?));
        return of_axle.or_else(of_bar).map(|studs| studs * STUD_MM);
    };
    let further = words[first + 1..].chunks_exact(2).map_while(|two| number(two[1]).filter(|_| two[0] == "x"));
    let measures: Vec<_> = number(words[first]).into_iter().chain(further).collect();
    let is_in_mm = (["Tyre", "Wheel"].contains(&words[0]) && !words.contains(&"Holder") && !words.contains(&"Arch"))
        || words[first..].iter().take(2 * measures.len()).any(|word| word.ends_with("mm"));
    Some(match words[0] {
        _ if words.contains(&"LDU") => LDU_MM * measures.into_iter().fold(0.0, f32::max),
        _ if is_in_mm => measures.into_iter().fold(0.0, f32::max),
        "Duplo" => 2.0 * longest_side(&measures),
        _ => longest_side(&measures),
    })
}
