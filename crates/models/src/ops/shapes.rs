//! The checks that operations share.

use burn::tensor::Tensor;

use crate::Rows;

#[track_caller]
pub fn assert_rows<const N: usize>(tensor: &Tensor<2>, lengths: [usize; N]) {
    assert_eq!(lengths, [tensor.dims()[0]; N], "there must be one of each for every row");
}

#[track_caller]
pub fn assert_actions(outputs: &Tensor<2>, actions: Rows<'_>) {
    let [rows, columns] = outputs.dims();
    let fits = match actions {
        Rows::OneHot(indices) => {
            indices.len() == rows && indices.iter().all(|&index| index < columns)
        }
        Rows::Dense(values) => columns % 2 == 0 && 2 * values.len() == rows * columns,
    };
    assert!(fits, "the actions do not fit the outputs");
}
