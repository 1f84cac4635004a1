//! The order in which the arms run.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// The arms' order in each round.
///
/// Every block of `arms` rounds is a Latin square with its rows shuffled, so each arm takes each
/// position equally often and a steady drift cannot favour one.
pub fn orders(arms: usize, rounds: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut orders = Vec::new();
    while orders.len() < rounds {
        let mut first: Vec<usize> = (0..arms).collect();
        first.shuffle(&mut random);
        let mut block: Vec<Vec<usize>> =
            (0..arms).map(|shift| [&first[shift..], &first[..shift]].concat()).collect();
        block.shuffle(&mut random);
        orders.append(&mut block);
    }
    orders.truncate(rounds);
    orders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arm_takes_every_position_equally_often() {
        for (seed, arms) in (0..50).zip((2..6).cycle()) {
            let orders = orders(arms, arms * 3, seed);
            for position in 0..arms {
                for arm in 0..arms {
                    assert_eq!(orders.iter().filter(|order| order[position] == arm).count(), 3);
                }
            }
        }
    }

    #[test]
    fn the_seed_decides_the_order() {
        assert_eq!(orders(3, 12, 1), orders(3, 12, 1));
        assert_ne!(orders(3, 12, 1), orders(3, 12, 2));
    }
}
