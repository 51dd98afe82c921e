//! Shares out too few buckets. A piece is fed once for each level of grouping above its set, so the fewest
//! feeds come from a Huffman tree whose weights are the sets' pieces.

/// Groups the positions of `weights` into at most `buckets` groups, when a later pass can split a group
/// `fan_out` ways. The first group is for the main hold, and may be empty. The rest follow, heaviest first;
/// a group of one is a set's own bucket.
pub(super) fn group(weights: &[f32], buckets: usize, fan_out: usize) -> Vec<Vec<usize>> {
    let main_hold = Node { weight: 0.0, has_main_hold: true, members: Vec::new() };
    let leaves = weights.iter().enumerate().map(|(member, &weight)| Node {
        weight,
        has_main_hold: false,
        members: vec![member],
    });
    let mut nodes: Vec<_> = leaves.chain([main_hold]).collect();
    nodes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let (buckets, shrink) = (buckets.max(1), fan_out.max(2) - 1);
    while nodes.len() > buckets {
        // Only the first merge is short, so that the spare room goes to the lightest sets.
        let count = (nodes.len() - buckets - 1) % shrink + 2;
        let merged = nodes.split_off(nodes.len() - count).into_iter().reduce(Node::merge).expect("count is at least 2");
        nodes.insert(nodes.partition_point(|node| node.weight >= merged.weight), merged);
    }
    nodes.sort_by_key(|node| !node.has_main_hold);
    nodes.into_iter().map(|node| node.members).collect()
}

struct Node {
    weight: f32,
    has_main_hold: bool,
    members: Vec<usize>,
}

impl Node {
    fn merge(mut self, other: Self) -> Self {
        self.weight += other.weight;
        self.has_main_hold |= other.has_main_hold;
        self.members.extend(other.members);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::group;

    #[test]
    fn with_buckets_to_spare_every_set_has_its_own() {
        assert_eq!(group(&[10.0, 30.0], 5, 4), [vec![], vec![1], vec![0]]);
    }

    #[test]
    fn the_smallest_sets_share_the_main_hold() {
        assert_eq!(group(&[500.0, 20.0, 300.0, 30.0], 3, 3), [vec![3, 1], vec![0], vec![2]]);
    }

    #[test]
    fn equal_sets_are_grouped_rather_than_fed_many_times() {
        let groups = group(&[100.0; 8], 3, 3);
        assert_eq!(groups.iter().map(Vec::len).collect::<Vec<_>>(), [2, 3, 3]);
    }
}
