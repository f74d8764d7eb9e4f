//! Two codes for one kernel share a launch, and are timed. Each *lap* is two neighbouring runs of groups, one for each
//! code, so that both meet much the same work and the same load on the machine.

use parking_lot::Mutex;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The laps that a launch is cut into, for each thread.
const LAPS_PER_THREAD: u64 = 8;
/// The laps that a rival needs in order to win.
const LAPS: usize = 32;
/// A rival must take at most this share of the champion's time in most laps.
const MARGIN: f32 = 0.94;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Champion,
    Rival,
}

/// It may last for several launches.
#[derive(Default)]
pub struct Race {
    /// The champion's time, and the rival's.
    laps: Mutex<Vec<[Duration; 2]>>,
}

impl Race {
    /// The groups of one lap; `None` if there are too few to share.
    pub fn lap_size(groups: u64, threads: usize) -> Option<u64> {
        (groups >= 2 * threads as u64).then(|| 2 * (groups / (2 * LAPS_PER_THREAD * threads as u64)).max(1))
    }

    /// Has `run` do all of `groups`, in order, unless it says that the launch is over.
    pub fn lap(&self, groups: Range<u64>, mut run: impl FnMut(Side, Range<u64>) -> bool) -> bool {
        let (count, laps) = (groups.end - groups.start, self.laps.lock());
        let (number, is_decided) = (laps.len(), winner(&laps).is_some());
        drop(laps);
        if is_decided || count % 2 == 1 {
            return run(Side::Champion, groups);
        }
        // The Thue-Morse sequence, with which no period in the work keeps step.
        let mut sides = [Side::Champion, Side::Rival];
        sides.rotate_left(number.count_ones() as usize % 2);
        let (middle, mut times) = (groups.start + count / 2, [Duration::ZERO; 2]);
        for (side, half) in sides.into_iter().zip([groups.start..middle, middle..groups.end]) {
            let start = Instant::now();
            if !run(side, half) {
                return false;
            }
            times[side as usize] = start.elapsed();
        }
        self.laps.lock().push(times);
        true
    }

    pub fn winner(&self) -> Option<Side> {
        winner(&self.laps.try_lock()?)
    }
}

/// The median ignores laps that the system interrupted, and the totals guard the few laps that hold most of the work.
fn winner(laps: &[[Duration; 2]]) -> Option<Side> {
    let mut ratios: Vec<_> = laps.iter().map(|[champion, rival]| rival.div_duration_f32(*champion)).collect();
    ratios.sort_by(f32::total_cmp);
    let total = |side: Side| {
        let times = laps.iter().map(|lap| lap[side as usize]);
        times.clone().sum::<Duration>() - times.max().unwrap_or_default()
    };
    match ratios.len() {
        count @ LAPS.. if ratios[count / 2] < MARGIN && total(Side::Rival) < total(Side::Champion) => Some(Side::Rival),
        LAPS.. => Some(Side::Champion),
        3.. if ratios[0] > 2.0 => Some(Side::Champion),
        count @ 8.. if ratios[count / 4] > 1.1 => Some(Side::Champion),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a number of laps, and the microseconds of the champion and of the rival.
    fn winner_of(laps: &[(usize, u64, u64)]) -> Option<Side> {
        let repeated = |&(count, champion, rival)| vec![[champion, rival].map(Duration::from_micros); count];
        winner(&laps.iter().flat_map(repeated).collect::<Vec<_>>())
    }

    #[test]
    fn a_rival_wins_only_clearly_and_at_full_length() {
        assert_eq!(winner_of(&[(31, 100, 50)]), None);
        assert_eq!(winner_of(&[(32, 100, 50)]), Some(Side::Rival));
        assert_eq!(winner_of(&[(32, 100, 97)]), Some(Side::Champion));
        assert_eq!(winner_of(&[(1, 100, 9000), (31, 100, 80)]), Some(Side::Rival));
        assert_eq!(winner_of(&[(28, 10, 5), (4, 1000, 2000)]), Some(Side::Champion));
    }

    #[test]
    fn a_slow_rival_is_soon_withdrawn() {
        assert_eq!(winner_of(&[(2, 100, 3000)]), None);
        assert_eq!(winner_of(&[(3, 100, 3000)]), Some(Side::Champion));
        assert_eq!(winner_of(&[(8, 100, 130)]), Some(Side::Champion));
    }

    #[test]
    fn a_lap_runs_each_group_once_and_the_sides_take_turns() {
        let (race, mut runs) = (Race::default(), Vec::new());
        for groups in [0..4, 4..8, 8..11] {
            race.lap(groups, |side, groups| (runs.push((side, groups)), true).1);
        }
        use Side::*;
        assert_eq!(runs, [(Champion, 0..2), (Rival, 2..4), (Rival, 4..6), (Champion, 6..8), (Champion, 8..11)]);
    }
}
