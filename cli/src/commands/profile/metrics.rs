//! The counters of a report, by name: what was counted, and what follows from it.

use serde::{Deserialize, Serialize};
use serde_json::Number;
use softwarp_profiler::Counter::{self, *};
use softwarp_profiler::{Counts, SECTOR_BYTES};
use std::collections::BTreeMap;

const REQUESTS: [Counter; 2] = [GlobalLoadRequests, GlobalStoreRequests];
const SECTORS: [Counter; 2] = [GlobalLoadSectors, GlobalStoreSectors];
const NEEDED_SECTORS: [Counter; 2] = [GlobalLoadNeededSectors, GlobalStoreNeededSectors];
const BANK_CONFLICTS: [Counter; 2] = [LocalLoadBankConflicts, LocalStoreBankConflicts];

#[derive(Serialize, Deserialize)]
pub struct Metrics(BTreeMap<String, Number>);

impl Metrics {
    pub fn new(counts: &Counts, warp: u32) -> Self {
        let sum = |counters: [Counter; 2]| counters.into_iter().map(|counter| counts[counter]).sum::<u64>();
        let (sectors, conflicts) = (sum(SECTORS), sum(BANK_CONFLICTS) + counts[AtomicConflicts]);
        let excess = sectors.saturating_sub(sum(NEEDED_SECTORS));
        let idle = counts[Instructions].saturating_sub(counts[LaneInstructions].div_ceil(warp.into()));
        let sums = [
            ("requests", sum(REQUESTS)),
            ("sectors", sectors),
            ("excess_sectors", excess),
            ("bank_conflicts", sum(BANK_CONFLICTS)),
            ("cost", counts[Instructions] + sectors + conflicts),
            ("waste", idle + excess + conflicts + counts[DivergentBranches]),
        ];
        let ratios = [
            ("active_lanes_per_instruction", counts[LaneInstructions], counts[Instructions]),
            ("sectors_per_request", sectors, sum(REQUESTS)),
            ("global_load_sectors_per_request", counts[GlobalLoadSectors], counts[GlobalLoadRequests]),
            ("global_store_sectors_per_request", counts[GlobalStoreSectors], counts[GlobalStoreRequests]),
            ("coalescing", sum(NEEDED_SECTORS).max(1), sectors.max(1)),
            ("arithmetic_intensity", counts[FloatOperations], sectors * SECTOR_BYTES),
        ];
        let whole = counts.iter().map(|(counter, count)| (counter.into(), count)).chain(sums);
        let whole = whole.map(|(name, count): (&str, u64)| (name.to_owned(), count.into()));
        let ratios = ratios.map(|(name, part, whole)| {
            (name.to_owned(), Number::from_f64(part as f64 / whole as f64).unwrap_or(0.into()))
        });
        Self(whole.chain(ratios).collect())
    }

    pub fn names() -> Vec<String> {
        Self::new(&Counts::default(), 1).0.into_keys().collect()
    }

    pub fn get(&self, name: &str) -> f64 {
        self.0.get(name).and_then(Number::as_f64).unwrap_or(0.0)
    }
}

/// With commas between thousands, and two decimals unless it is whole.
pub fn figure(value: f64) -> String {
    let text = format!("{value:.2}");
    let (whole, decimals) = text.split_at(text.len() - 3);
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",") + if decimals == ".00" { "" } else { decimals }
}
