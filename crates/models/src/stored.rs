//! Tensors through serde, so that whatever holds a network can derive its way into a checkpoint.

use std::cell::RefCell;

use burn::tensor::{Device, Tensor, TensorData};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

thread_local! {
    /// serde hands a deserialiser no context.
    static DESTINATION: RefCell<Option<Device>> = const { RefCell::new(None) };
}

/// Runs `load`, and puts the tensors that it deserialises on `device`.
pub fn load_onto<T>(device: &Device, load: impl FnOnce() -> T) -> T {
    let outer = DESTINATION.replace(Some(device.clone()));
    let loaded = load();
    DESTINATION.set(outer);
    loaded
}

/// A tensor that serialises as the little-endian bytes of its values. It deserialises only inside [`load_onto`].
#[derive(Clone, Debug)]
pub struct Stored(pub Tensor<1>);

impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let values = self.0.clone().try_into_vec_as::<f32>().map_err(ser::Error::custom)?;
        to.serialize_bytes(Vec::from_iter(values.into_iter().map(f32::to_le_bytes)).as_flattened())
    }
}

impl<'a> Deserialize<'a> for Stored {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(from)?;
        let values =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        let device = DESTINATION.with_borrow(Clone::clone);
        let device = device.ok_or(de::Error::custom("a tensor loads only inside `load_onto`"))?;
        let shape = [values.len()];
        Ok(Self(Tensor::from_data(TensorData::new(values, shape), &device)))
    }
}
