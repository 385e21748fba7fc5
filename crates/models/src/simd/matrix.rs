//! The operands of a matrix product.

/// A matrix within a slice.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    /// The distances from one row to the next, and from one column to the next. One of them is 1.
    pub strides: [usize; 2],
}

impl<'a> Matrix<'a> {
    pub fn by_rows(values: &'a [f32], stride: usize) -> Self {
        Self { values, strides: [stride, 1] }
    }

    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// The part from this row and column on.
    pub fn from(self, row: usize, column: usize) -> Self {
        Self { values: &self.values[row * self.strides[0] + column * self.strides[1]..], ..self }
    }
}

/// A ReLU, or its derivative, which each sum goes through while it is still in a register.
#[derive(Clone, Copy)]
pub struct Relu<'a> {
    pub is_forward: bool,
    /// By rows, and [`padded`]: going forward the biases to add, and backward the ReLU's outputs.
    pub other: Matrix<'a>,
}

impl Relu<'_> {
    /// A NaN stays a NaN.
    #[inline(always)]
    pub fn of(value: f32) -> f32 {
        if value < 0.0 { 0.0 } else { value }
    }

    pub fn from(self, row: usize, column: usize) -> Self {
        Self { other: self.other.from(row, column), ..self }
    }
}

/// `out[row, column] = sum over i of left[row, i] * right[i, column]`.
pub struct Product<'a> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Matrix<'a>,
    /// Whether a ReLU has left about half of `left` zero, so that skipping those terms pays.
    pub is_sparse: bool,
    pub right: Matrix<'a>,
    pub out: &'a mut [f32],
    /// Up to [`padded`], the rest of each row may be overwritten too.
    pub out_stride: usize,
    pub relu: Option<Relu<'a>>,
}
