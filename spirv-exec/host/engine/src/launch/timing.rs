//! Two codes for one kernel share a launch, and are timed. Each *sample* is two neighbouring runs of groups, one for
//! each code, so that both meet much the same work and the same load on the machine.

use parking_lot::Mutex;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The samples that a launch is cut into, for each thread.
const SAMPLES_PER_THREAD: u64 = 8;
/// The samples that a rival needs in order to win.
const SAMPLES: usize = 32;
/// A rival must take at most this share of the incumbent's time in most samples.
const MARGIN: f32 = 0.94;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candidate {
    Incumbent,
    Rival,
}

/// It may last for several launches.
#[derive(Default)]
pub struct PairedTiming {
    /// The incumbent's time, and the rival's.
    samples: Mutex<Vec<[Duration; 2]>>,
}

impl PairedTiming {
    /// The groups of one sample; `None` if there are too few to share.
    pub fn sample_size(groups: u64, threads: usize) -> Option<u64> {
        let threads = threads as u64;
        let groups_for_each_code = (groups / (2 * SAMPLES_PER_THREAD * threads)).max(1);
        (groups >= 2 * threads).then_some(2 * groups_for_each_code)
    }

    /// Has `run` do all of `groups`, in order, unless it says that the launch is over.
    pub fn sample(&self, groups: Range<u64>, mut run: impl FnMut(Candidate, Range<u64>) -> bool) -> bool {
        let (count, samples) = (groups.end - groups.start, self.samples.lock());
        let (number, is_decided) = (samples.len(), winner(&samples).is_some());
        drop(samples);
        if is_decided || count % 2 == 1 {
            return run(Candidate::Incumbent, groups);
        }
        // The Thue-Morse sequence, with which no period in the work keeps step.
        let mut sides = [Candidate::Incumbent, Candidate::Rival];
        sides.rotate_left(number.count_ones() as usize % 2);
        let (middle, mut times) = (groups.start + count / 2, [Duration::ZERO; 2]);
        for (side, half) in sides.into_iter().zip([groups.start..middle, middle..groups.end]) {
            let start = Instant::now();
            if !run(side, half) {
                return false;
            }
            times[side as usize] = start.elapsed();
        }
        self.samples.lock().push(times);
        true
    }

    pub fn winner(&self) -> Option<Candidate> {
        winner(&self.samples.try_lock()?)
    }
}

/// The median ignores samples that the system interrupted, and the totals guard the few that hold most of the work.
fn winner(samples: &[[Duration; 2]]) -> Option<Candidate> {
    let mut ratios: Vec<_> = samples.iter().map(|[incumbent, rival]| rival.div_duration_f32(*incumbent)).collect();
    ratios.sort_by(f32::total_cmp);
    let total = |side: Candidate| {
        let times = samples.iter().map(|sample| sample[side as usize]);
        times.clone().sum::<Duration>() - times.max().unwrap_or_default()
    };
    let count = ratios.len();
    if count >= SAMPLES {
        let is_faster = ratios[count / 2] < MARGIN && total(Candidate::Rival) < total(Candidate::Incumbent);
        return Some(if is_faster { Candidate::Rival } else { Candidate::Incumbent });
    }
    let is_always_far_slower = count >= 3 && ratios[0] > 2.0;
    let is_mostly_slower = count >= 8 && ratios[count / 4] > 1.1;
    (is_always_far_slower || is_mostly_slower).then_some(Candidate::Incumbent)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a number of samples, and the microseconds of the incumbent and of the rival.
    fn winner_of(samples: &[(usize, u64, u64)]) -> Option<Candidate> {
        let repeated = |&(count, incumbent, rival)| vec![[incumbent, rival].map(Duration::from_micros); count];
        winner(&samples.iter().flat_map(repeated).collect::<Vec<_>>())
    }

    #[test]
    fn a_rival_wins_only_clearly_and_at_full_length() {
        assert_eq!(winner_of(&[(31, 100, 50)]), None);
        assert_eq!(winner_of(&[(32, 100, 50)]), Some(Candidate::Rival));
        assert_eq!(winner_of(&[(32, 100, 97)]), Some(Candidate::Incumbent));
        assert_eq!(winner_of(&[(1, 100, 9000), (31, 100, 80)]), Some(Candidate::Rival));
        assert_eq!(winner_of(&[(28, 10, 5), (4, 1000, 2000)]), Some(Candidate::Incumbent));
    }

    #[test]
    fn a_slow_rival_is_soon_withdrawn() {
        assert_eq!(winner_of(&[(2, 100, 3000)]), None);
        assert_eq!(winner_of(&[(3, 100, 3000)]), Some(Candidate::Incumbent));
        assert_eq!(winner_of(&[(8, 100, 130)]), Some(Candidate::Incumbent));
    }

    #[test]
    fn a_sample_runs_each_group_once_and_the_sides_take_turns() {
        let (timing, mut runs) = (PairedTiming::default(), Vec::new());
        for groups in [0..4, 4..8, 8..11] {
            timing.sample(groups, |side, groups| {
                runs.push((side, groups));
                true
            });
        }
        use Candidate::*;
        assert_eq!(runs, [(Incumbent, 0..2), (Rival, 2..4), (Rival, 4..6), (Incumbent, 6..8), (Incumbent, 8..11)]);
    }
}
