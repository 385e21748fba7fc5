//! Sending an update's constants to the device.

use bellows_models::{HostVec, Mlp, MlpConfig};

use crate::{devices, floats, numbers, quarters};

#[test]
fn numbers_that_are_sent_together_arrive_unchanged() {
    for device in devices() {
        let lists = [1, 63, 64, 130].map(|count| numbers(&quarters(count, count as u64)));
        // No float equals the last index.
        let indices = [numbers(&[0, 5, 1 << 24]), numbers(&[7, (1 << 24) + 1])];
        let ([a, b, c, d], [e, f]) = (&lists, &indices);
        Mlp::from_values(MlpConfig::new(1, &[], 1), vec![0.0; 2], &device).upload(&[
            a,
            e,
            b,
            f,
            &None::<HostVec>,
            c,
            d,
        ]);

        for list in &lists {
            assert_eq!(floats(list.tensor(&device)), list[..]);
        }
        for list in &indices {
            let arrived: Vec<i64> = list.tensor(&device).try_into_vec_as().unwrap();
            assert!(arrived.into_iter().eq(list.iter().map(|&index| index as i64)));
        }
    }
}
