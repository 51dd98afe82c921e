//! Assemblies that sets list whole, and that tubs and lists often hold as two halves.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Catalog, Element, ElementId, PartId, contents::Contents};

/// Older downloads list no sub-parts, and this hinge is by far the commonest case.
const WELL_KNOWN: [(&str, &str); 2] = [("73983", "2429"), ("73983", "2430")];

/// One of the two halves of an assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Half {
    pub assembly: ElementId,
    pub is_first: bool,
}

impl Half {
    pub fn other(self) -> Self {
        Self { is_first: !self.is_first, ..self }
    }
}

impl Catalog {
    /// `None` unless sets have this element only as a half of an assembly.
    pub fn as_half(&self, element: Element) -> Option<Half> {
        let Element { part, color } = self.merged(element);
        let (assembly, halves) = self.contents.assemblies.iter().find(|(_, halves)| halves.contains(&part))?;
        let assembly = self.find_element(*assembly, color).filter(|_| self.find_element(part, color).is_none())?;
        Some(Half { assembly, is_first: part == halves[0] })
    }

    /// The part and colour of a half that [`as_half`](Self::as_half) gave, or of its other half.
    pub fn element_of_half(&self, half: Half) -> Element {
        let whole = self.element(half.assembly);
        let found = self.contents.assemblies.iter().find(|(assembly, _)| *assembly == whole.part);
        Element { part: found.expect("a half comes from this list").1[usize::from(!half.is_first)], ..whole }
    }
}

/// The assemblies that are made of just two parts, which belong to no other. `sub_parts` has the assembly first.
pub(crate) fn find(contents: &Contents, sub_parts: &[(PartId, PartId)]) -> Vec<(PartId, [PartId; 2])> {
    let numbered =
        |number: &str| contents.parts.iter().position(|part| part.number == number).map(|at| PartId(at as u32));
    let well_known = WELL_KNOWN.iter().filter_map(|(assembly, half)| numbered(assembly).zip(numbered(half)));
    let family = |part: PartId| contents.parts[part.index()].mould;
    let (mut parts_of, mut assemblies_with) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for (assembly, part) in sub_parts.iter().copied().chain(well_known) {
        parts_of.entry(family(assembly)).or_default().insert(family(part));
        assemblies_with.entry(family(part)).or_default().insert(family(assembly));
    }

    let mut assemblies = Vec::new();
    for (assembly, parts) in parts_of {
        // In a "Bicycle Wheel with Black Tire", the halves do not share the assembly's colour.
        let name = &contents.parts[assembly.index()].name;
        let names_a_color = contents.colors.iter().any(|color| name.contains(&format!(" {}", color.name)));
        // The tables give no quantities, and a centre has a part on either side.
        let has_centre = parts
            .iter()
            .any(|part| ["Centre", "Center"].iter().any(|word| contents.parts[part.index()].name.contains(word)));
        if let [first, second] = Vec::from_iter(parts)[..]
            && [first, second].iter().all(|half| assemblies_with[half].len() == 1)
            && !names_a_color
            && !has_centre
        {
            assemblies.push((assembly, [first, second]));
        }
    }
    assemblies
}
