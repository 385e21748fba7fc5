//! State for each environment, without knowing how many there are.

/// The entry of `items` at `index`. Entries that do not exist yet start as `fresh()`.
pub(crate) fn slot<T>(items: &mut Vec<T>, index: usize, fresh: impl FnMut() -> T) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, fresh);
    }
    &mut items[index]
}
