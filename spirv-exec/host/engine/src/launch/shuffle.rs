//! A seeded order of work-groups that takes no memory.

const ROUNDS: usize = 6;

pub struct Permutation {
    count: u64,
    bits: u32,
    keys: [(u64, u64); ROUNDS],
}

impl Permutation {
    pub fn new(count: u64, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let bits = count.saturating_sub(1).checked_ilog2().map_or(1, |highest| highest + 1);
        Self { count, bits, keys: [(); ROUNDS].map(|()| (random.u64(..) | 1, random.u64(..))) }
    }

    /// Scrambles within the next power of two, as often as it takes to come back below the count.
    pub fn at(&self, mut index: u64) -> u64 {
        let mask = u64::MAX >> (64 - self.bits);
        loop {
            for (factor, term) in self.keys {
                index = index.wrapping_mul(factor).wrapping_add(term) & mask;
                index ^= index >> self.bits.div_ceil(2);
            }
            if index < self.count {
                return index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(count: u64, seed: u64) -> Vec<u64> {
        let permutation = Permutation::new(count, seed);
        (0..count).map(|index| permutation.at(index)).collect()
    }

    #[test]
    fn each_group_comes_once_in_an_order_that_follows_the_seed() {
        for count in 0..300 {
            let mut sorted = order(count, count);
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..count));
        }
        assert!(!order(100, 1).is_sorted());
        assert_eq!(order(100, 1), order(100, 1));
        assert_ne!(order(100, 1), order(100, 2));
    }
}
