//! Looks for faster code for a launch that keeps being repeated. The compiler's estimates cannot know the data, the
//! arguments or the processor, so other codes are generated in the background and raced against the best so far. The
//! compiler offers only rivals that give the same bits.

use super::kernel::Executable;
use super::race::{Race, Side};
use crate::host;
use parking_lot::Mutex;
use smallvec::SmallVec;
use softwarp_abi::variant::{Groups, Plan, RangeFacts, Variant};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The laps of a shorter launch say more about the clock than about the code.
const SHORTEST_LAUNCH: Duration = Duration::from_micros(200);
/// Launches must have run for this many times a build's time before each rival is generated.
const PATIENCE: u32 = 3;
/// What a build is taken to cost at least, since the first code may have come from the cache.
const LEAST_BUILD_TIME: Duration = Duration::from_millis(20);
const LEAST_TIME_PER_INSTRUCTION: Duration = Duration::from_micros(50);
const SITUATIONS: usize = 8;

/// Belongs to the code that a kernel's launches get at first. Nothing waits for its lock, which a fork may find held.
pub struct Tuner {
    price: Duration,
    contests: Mutex<Vec<Contest>>,
}

/// What decides the work of a launch, but for the data. A winner is trusted only in the situation that it won in.
#[derive(Clone, PartialEq)]
pub struct Situation {
    global: [u64; 3],
    local: [u64; 3],
    range: RangeFacts,
    /// Those of [`softwarp_abi::variant::Rivals::arguments`].
    arguments: SmallVec<[(u32, u64); 8]>,
}

impl Situation {
    pub fn new(plan: &Plan, range: &super::Range, local: [u64; 3], words: &[u64]) -> Self {
        let arguments = plan.rivals.arguments.iter().map(|&index| (index, words[index as usize])).collect();
        Self { global: range.global, local, range: RangeFacts::new(range.offset, range.global, local), arguments }
    }
}

/// How a code differs from the first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Recipe {
    width: Option<u32>,
    /// Whether the situation's arguments are constants.
    folds: bool,
}

struct Contest {
    situation: Situation,
    /// The time that its launches have taken, less what was spent on rivals.
    credit: Duration,
    /// `None` while it is the first code.
    champion: Option<(Recipe, Arc<Executable>)>,
    tried: Vec<Recipe>,
    trial: Option<Arc<Trial>>,
}

#[derive(Default)]
pub struct Entrants {
    /// The code that has replaced the first.
    pub champion: Option<Arc<Executable>>,
    pub trial: Option<Arc<Trial>>,
}

pub struct Trial {
    recipe: Recipe,
    /// Empty while it is being generated, and `None` if it is of no use.
    rival: OnceLock<Option<Arc<Executable>>>,
    pub race: Race,
}

impl Trial {
    pub fn rival(&self) -> Option<&Arc<Executable>> {
        self.rival.get()?.as_ref()
    }
}

impl Tuner {
    pub fn new(plan: &Plan, build_time: Duration) -> Option<Self> {
        let price = build_time.max(LEAST_BUILD_TIME).max(LEAST_TIME_PER_INSTRUCTION * plan.instructions) * PATIENCE;
        (plan.rivals.may_fold || !plan.rivals.widths.is_empty()).then(|| Self { price, contests: Mutex::default() })
    }

    pub fn entrants(&self, situation: &Situation) -> Option<Entrants> {
        let contests = self.contests.try_lock()?;
        let contest = contests.iter().find(|contest| contest.situation == *situation)?;
        Some(Entrants {
            champion: contest.champion.as_ref().map(|(_, code)| code.clone()),
            trial: contest.trial.clone(),
        })
    }

    /// Takes note of a launch that has ended. `first` is the code that this tuner belongs to.
    pub fn record(&self, first: &Arc<Executable>, situation: &Situation, time: Duration) {
        let Some(mut contests) = (time >= SHORTEST_LAUNCH).then(|| self.contests.try_lock()).flatten() else { return };
        let Some(contest) = find_or_add(&mut contests, situation, &first.plan) else { return };
        contest.credit += time;
        contest.settle();
        if contest.trial.is_none()
            && contest.credit >= self.price
            && let Some(recipe) = contest.next_recipe(&first.plan)
        {
            contest.credit -= self.price;
            contest.tried.push(recipe);
            let trial = Arc::new(Trial { recipe, rival: OnceLock::new(), race: Race::default() });
            let (first, situation, shared) = (first.clone(), situation.clone(), trial.clone());
            let generate = move || drop(shared.rival.set(generate(&first, &situation, recipe)));
            let thread =
                host::without_signals(|| std::thread::Builder::new().name("softwarp-tuner".into()).spawn(generate));
            contest.trial = thread.ok().map(|_| trial);
        }
    }

    pub fn rivals_tried(&self) -> usize {
        let decided = |contest: &Contest| contest.tried.len() - 1 - usize::from(contest.trial.is_some());
        self.contests.lock().iter().map(decided).sum()
    }
}

/// A new situation takes the place of the one that has earned least, unless all have had rivals generated.
fn find_or_add<'a>(contests: &'a mut Vec<Contest>, situation: &Situation, first: &Plan) -> Option<&'a mut Contest> {
    if let Some(index) = contests.iter().position(|contest| contest.situation == *situation) {
        return contests.get_mut(index);
    }
    if contests.len() == SITUATIONS {
        let untried = contests.iter().enumerate().filter(|(_, contest)| contest.tried.len() == 1);
        contests.swap_remove(untried.min_by_key(|(_, contest)| contest.credit)?.0);
    }
    let tried = vec![Recipe { width: Some(first.width()), folds: false }];
    contests.push(Contest { situation: situation.clone(), credit: Duration::ZERO, champion: None, tried, trial: None });
    contests.last_mut()
}

impl Contest {
    fn settle(&mut self) {
        let Some(trial) = &self.trial else { return };
        match (trial.rival.get(), trial.race.winner()) {
            (None, _) | (Some(Some(_)), None) => return,
            (Some(Some(rival)), Some(Side::Rival)) => {
                let arguments = if trial.recipe.folds { " and constant arguments" } else { "" };
                log::info!("`{}` is faster with tiles of {:?}{arguments}", rival.info().name, rival.plan.tile);
                self.champion = Some((trial.recipe, rival.clone()));
                self.tried.last_mut().expect("its recipe was noted").width = Some(rival.plan.width());
            }
            _ => {}
        }
        self.trial = None;
    }

    fn next_recipe(&self, first: &Plan) -> Option<Recipe> {
        let (folds, plan) = self.champion.as_ref().map_or((false, first), |(recipe, code)| (recipe.folds, &code.plan));
        next_recipe(first, &plan.rivals.widths, folds, &self.tried)
    }
}

/// Scalar code comes first, since it is quick to generate and cures the worst cases. `widths` and `folds` are the
/// champion's.
fn next_recipe(first: &Plan, widths: &[u32], folds: bool, tried: &[Recipe]) -> Option<Recipe> {
    let is_fixed = first.rivals.widths.is_empty();
    let folding = Recipe { width: is_fixed.then(|| first.width()), folds: true };
    let folding = (first.rivals.may_fold && !tried.iter().any(|recipe| recipe.folds)).then_some(folding);
    let retiled = widths.iter().filter(|_| !is_fixed).map(|&width| Recipe { width: Some(width), folds });
    let (scalar, vector): (Vec<_>, _) = retiled.partition(|recipe| recipe.width == Some(1) && !folds);
    scalar.into_iter().chain(folding).chain(vector).find(|recipe| !tried.contains(recipe))
}

fn generate(first: &Executable, situation: &Situation, recipe: Recipe) -> Option<Arc<Executable>> {
    let mut variant: Variant = first.variant.clone();
    variant.options.width = recipe.width;
    if recipe.folds {
        let fitting = situation.arguments.iter().filter_map(|&(index, word)| Some((index, u32::try_from(word).ok()?)));
        variant.bindings.extend(fitting);
    }
    let rival = first.sibling(variant, &situation.range).inspect_err(|failure| log::debug!("{failure}")).ok()?;
    can_share_a_launch(&first.plan, &rival.plan).then(|| Arc::new(rival))
}

fn can_share_a_launch(first: &Plan, rival: &Plan) -> bool {
    let frame = |plan: &Plan| (matches!(plan.groups, Groups::Unobserved { .. }), plan.local_bytes, plan.uses_double);
    let keeps_the_tile = (first.tile, first.linear) == (rival.tile, rival.linear);
    frame(first) == frame(rival) && (keeps_the_tile || !first.rivals.widths.is_empty())
}

#[cfg(test)]
mod tests {
    use super::super::shape::tests::plan;
    use super::*;
    use softwarp_abi::variant::Rivals;

    /// What is tried for a first code of width 16, if every rival loses.
    fn recipes(widths: &[u32], may_fold: bool) -> Vec<(Option<u32>, bool)> {
        let rivals = Rivals { widths: widths.into(), arguments: vec![0], may_fold };
        let (first, mut tried) = (Plan { rivals, ..plan([16, 1, 1], Groups::Any, true) }, Vec::new());
        while let Some(recipe) = next_recipe(&first, widths, false, &tried) {
            tried.push(recipe);
        }
        tried.into_iter().map(|recipe| (recipe.width, recipe.folds)).collect()
    }

    #[test]
    fn each_rival_is_tried_once_and_a_fixed_tile_stays() {
        assert_eq!(recipes(&[1, 32], true), [(Some(1), false), (None, true), (Some(32), false)]);
        assert_eq!(recipes(&[32, 8], false), [(Some(32), false), (Some(8), false)]);
        assert_eq!(recipes(&[], true), [(Some(16), true)]);
    }

    #[test]
    fn passing_situations_do_not_push_out_a_lasting_one() {
        let (plan, mut contests) = (plan([8, 1, 1], Groups::Any, true), Vec::new());
        let situation = |size| Situation::new(&plan, &super::super::Range::new(&[size], None), [1; 3], &[]);
        for size in 2..50 {
            for size in [1, size] {
                find_or_add(&mut contests, &situation(size), &plan).unwrap().credit += Duration::from_secs(1);
            }
        }
        assert_eq!(contests.len(), SITUATIONS);
        assert_eq!(find_or_add(&mut contests, &situation(1), &plan).unwrap().credit, Duration::from_secs(48));
    }
}
