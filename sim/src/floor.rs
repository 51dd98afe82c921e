//! Where every piece really is, and the operator who moves them.

use std::collections::BTreeMap;

use rand::{RngExt, seq::SliceRandom};
use setsort_proto::{Bucket, Orders, Place, Reading, SetProgress};

use crate::{Faults, Method, Random, Step, random};

#[derive(Debug)]
pub struct Floor {
    random: Random,
    mishaps: Random,
    pieces: usize,
    hopper: Vec<usize>,
    /// The physical piece of each trip past the camera so far.
    trips: Vec<usize>,
    /// The trips that ended in each place, as far as their pieces are still there.
    places: BTreeMap<Place, Vec<usize>>,
    /// Each with its physical pieces.
    pub(crate) packed: Vec<(SetProgress, Vec<usize>)>,
    pub(crate) singles: Vec<usize>,
    /// The trips that ended in no bucket.
    pub spilled: Vec<usize>,
    /// The most pieces that any bucket has held.
    pub fullest: usize,
    pub(crate) handled: u32,
    pub passes: u32,
}

impl Floor {
    /// Pours `pieces` pieces into the hopper.
    pub fn new(pieces: usize, seed: u64) -> Self {
        let (mut random, mut hopper) = (random(seed, 4), Vec::from_iter(0..pieces));
        hopper.shuffle(&mut random);
        Self {
            random,
            mishaps: crate::random(seed, 9),
            pieces,
            hopper,
            trips: Vec::new(),
            places: BTreeMap::new(),
            packed: Vec::new(),
            singles: Vec::new(),
            spilled: Vec::new(),
            fullest: 0,
            handled: 0,
            passes: 0,
        }
    }

    /// The first pass feeds them in order.
    pub fn in_order(pieces: usize) -> Self {
        Self { hopper: (0..pieces).rev().collect(), ..Self::new(pieces, 0) }
    }

    pub fn sets_packed(&self) -> impl Iterator<Item = &SetProgress> {
        self.packed.iter().map(|(set, _)| set)
    }

    /// Sorts to the end, with a chute that never errs. `read` is given the number of a physical piece.
    pub fn sort(&mut self, method: &mut impl Method, faults: Faults, mut read: impl FnMut(usize) -> Reading) {
        loop {
            while self.step(method, faults, &mut read) {}
            let orders = method.end_pass();
            self.end_pass(&orders);
            if orders.feed.is_empty() {
                return;
            }
        }
    }

    /// Has one reading routed, and lands what it was of. Returns whether the pass goes on.
    pub fn step(&mut self, method: &mut impl Method, faults: Faults, mut read: impl FnMut(usize) -> Reading) -> bool {
        if self.hopper.is_empty() {
            return false;
        }
        let roll = self.mishaps.random::<f64>();
        let pieces = if roll < faults.phantoms { 0 } else { 1 + usize::from(roll > 1.0 - faults.doubled) };
        let fed: Vec<_> = (0..pieces).filter_map(|_| self.feed()).collect();
        // A glint is read as whatever the camera might have seen.
        let seen = fed.first().map_or_else(|| self.mishaps.random_range(0..self.pieces), |(piece, _)| *piece);
        let Step { bucket, make_room, enough } = method.route(&read(seen));
        for (_, trip) in fed {
            self.land(trip, bucket);
        }
        if let Some(orders) = make_room {
            self.make_room(&orders);
        }
        !enough
    }

    pub fn in_hopper(&self) -> usize {
        self.hopper.len()
    }

    pub fn feeds(&self) -> usize {
        self.trips.len()
    }

    /// The next piece out of the hopper, and the number of its trip.
    pub fn feed(&mut self) -> Option<(usize, usize)> {
        let piece = self.hopper.pop()?;
        Some((piece, self.start_trip(piece)))
    }

    pub(crate) fn start_trip(&mut self, piece: usize) -> usize {
        self.trips.push(piece);
        self.trips.len() - 1
    }

    pub fn land(&mut self, trip: usize, bucket: Bucket) {
        let trips = self.places.entry(Place::Bucket(bucket)).or_default();
        trips.push(trip);
        self.fullest = self.fullest.max(trips.len());
    }

    /// The trips whose pieces lie in a bucket or box, and where.
    pub fn whereabouts(&self) -> BTreeMap<usize, &Place> {
        self.places.iter().flat_map(|(place, trips)| trips.iter().map(move |&trip| (trip, place))).collect()
    }

    /// Whatever is still in the hopper is bulk.
    pub fn end_pass(&mut self, orders: &Orders) {
        self.passes += 1;
        self.make_room(orders);
        self.hopper = self.pour(&orders.feed);
        self.hopper.shuffle(&mut self.random);
    }

    /// Carries out every order but the feed.
    pub fn make_room(&mut self, orders: &Orders) {
        for pack in &orders.pack {
            let pieces = self.pour(&pack.from);
            self.packed.push((pack.set.clone(), pieces));
        }
        let singles = self.pour(&orders.singles);
        self.singles.extend(singles);
        self.pour(&orders.bulk);
        for shelve in &orders.shelve {
            let trips = self.empty(&Place::Bucket(shelve.bucket));
            self.places.entry(Place::Shelf(shelve.label.clone())).or_default().extend(trips);
        }
    }

    fn empty(&mut self, place: &Place) -> Vec<usize> {
        let trips = self.places.remove(place).unwrap_or_default();
        self.handled += u32::from(!trips.is_empty());
        trips
    }

    fn pour(&mut self, places: &[Place]) -> Vec<usize> {
        let trips: Vec<_> = places.iter().flat_map(|place| self.empty(place)).collect();
        trips.into_iter().map(|trip| self.trips[trip]).collect()
    }
}
