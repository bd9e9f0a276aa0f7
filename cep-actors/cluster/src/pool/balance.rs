//! Which worker should hold which role.
//!
//! Every worker works this out for itself from the leases. Two that see different leases may want
//! the same role, and then the lease decides.

/// For each role, the index in `workers` of the one that should hold it.
///
/// The shares differ by one at most, and as few roles as possible leave their `holders`. A worker
/// that has too many keeps its first ones. Without workers the result is empty.
pub(super) fn assign(workers: &[&str], holders: &[Option<&str>]) -> Vec<usize> {
    let index = |name: &str| workers.iter().position(|worker| *worker == name);
    let holders: Vec<_> = holders.iter().map(|name| index((*name)?)).collect();
    let mut held = vec![0; workers.len()];
    holders.iter().flatten().for_each(|&it| held[it] += 1);

    // The roles that do not divide evenly stay where they are, or else go by name. Counts below
    // that point play no part, so the plan stays the same while it is being carried out.
    let share = holders.len() / workers.len().max(1);
    let mut ranked: Vec<_> = (0..workers.len()).collect();
    ranked.sort_by_key(|&it| (held[it] <= share, workers[it]));
    let mut room = vec![share; workers.len()];
    let spare = holders.len() - share * workers.len();
    ranked.iter().take(spare).for_each(|&it| room[it] += 1);

    let mut take = |worker: usize| room[worker].checked_sub(1).map(|left| room[worker] = left);
    let kept = holders.into_iter();
    let kept: Vec<_> = kept.map(|it| it.filter(|&it| take(it).is_some())).collect();
    ranked.sort_by_key(|&it| workers[it]);
    let mut places = (ranked.iter()).flat_map(|&it| std::iter::repeat_n(it, room[it]));
    let assigned = kept.into_iter().map(|kept| kept.or_else(|| places.next()));
    assigned.flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::assign;

    #[test]
    fn shares_are_even_and_only_what_must_move_does() {
        let names = ["a", "b", "c", "d", "e", "f", "g"];
        let mut random = fastrand::Rng::with_seed(1);
        for roles in [3, 10, 18] {
            let mut holders = vec![None; roles];
            for _ in 0..200 {
                let workers: Vec<_> = names.into_iter().filter(|_| random.bool()).collect();
                let plan = assign(&workers, &holders);
                if workers.is_empty() {
                    assert!(plan.is_empty());
                    continue;
                }
                let next: Vec<_> = plan.iter().map(|&it| Some(workers[it])).collect();
                assert_eq!(next.len(), roles);
                let share = roles / workers.len();
                for &worker in &workers {
                    let count = |of: &[_]| of.iter().filter(|&&it| it == Some(worker)).count();
                    assert!((share..=share + 1).contains(&count(&next)));
                    let both = holders.iter().zip(&next);
                    let kept = both.filter(|&(old, new)| old == new && *new == Some(worker));
                    assert_eq!(kept.count(), count(&holders).min(count(&next)));
                }
                assert_eq!(assign(&workers, &next), plan);
                holders = next;
            }
        }
    }
}
