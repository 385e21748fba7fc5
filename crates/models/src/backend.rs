//! Choosing a Burn device by name. `Device::default()` is never used: it picks silently.

use std::fmt;

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

/// A Burn backend that Bellows can be built with. Each is a cargo feature of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// The CPU, through burn-ndarray.
    Ndarray,
    /// The CPU, through burn-flex.
    Flex,
    /// A GPU, through burn-wgpu.
    Wgpu,
}

/// An opened backend.
#[derive(Clone, Debug)]
pub struct Compute {
    /// The device to put tensors on.
    pub device: Device,
    /// The hardware that does the work.
    pub adapter: String,
}

/// Why a backend cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// Its feature was off in this build.
    #[error("this build has no {0} backend; rebuild with `--features {0}`, or use `--backend {default}`", default = Backend::default())]
    NotBuilt(Backend),
    /// wgpu could not open an adapter.
    #[error(
        "wgpu found no usable GPU adapter; install a Vulkan driver for your GPU, or use `--backend {cpu}` ({0})", cpu = Backend::cpu()
    )]
    NoAdapter(String),
}

impl Backend {
    /// Every backend, built or not.
    pub const ALL: [Self; 3] = [Self::Ndarray, Self::Flex, Self::Wgpu];

    /// The name of the backend and of its feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ndarray => "ndarray",
            Self::Flex => "flex",
            Self::Wgpu => "wgpu",
        }
    }

    /// Whether this build has the backend.
    pub fn is_built(self) -> bool {
        match self {
            Self::Ndarray => cfg!(feature = "ndarray"),
            Self::Flex => cfg!(feature = "flex"),
            Self::Wgpu => cfg!(feature = "wgpu"),
        }
    }

    /// The backends of this build.
    pub fn built() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|backend| backend.is_built())
    }

    /// The CPU backend of this build: ndarray, else flex.
    pub fn cpu() -> Self {
        if Self::Ndarray.is_built() { Self::Ndarray } else { Self::Flex }
    }

    /// Opens this backend, and never another in its place.
    pub fn open(self) -> Result<Compute, BackendError> {
        match self {
            #[cfg(feature = "ndarray")]
            #[expect(deprecated, reason = "Burn 0.22 deprecates ndarray; flex ships beside it")]
            Self::Ndarray => Ok(host(Device::ndarray())),
            #[cfg(feature = "flex")]
            Self::Flex => Ok(host(Device::flex())),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => {
                // Burn lets a process set up an adapter only once.
                static OPENED: std::sync::OnceLock<Result<Compute, BackendError>> =
                    std::sync::OnceLock::new();
                OPENED.get_or_init(gpu).clone()
            }
            #[cfg(not(all(feature = "ndarray", feature = "flex", feature = "wgpu")))]
            missing => Err(BackendError::NotBuilt(missing)),
        }
    }
}

impl Default for Backend {
    /// wgpu where it is built, else ndarray, else flex.
    fn default() -> Self {
        if Self::Wgpu.is_built() { Self::Wgpu } else { Self::cpu() }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

fn host(device: Device) -> Compute {
    Compute { device, adapter: format!("{} CPU", std::env::consts::ARCH) }
}

#[cfg(feature = "wgpu")]
fn gpu() -> Result<Compute, BackendError> {
    use burn::tensor::wgpu::{WgpuBackend, wgpu::DeviceType};

    // Left to choose, wgpu falls back on OpenGL, which is often emulated and is not tested here.
    let api = if cfg!(target_vendor = "apple") { WgpuBackend::Metal } else { WgpuBackend::Vulkan };
    let (device, setup) = Device::wgpu_options()
        .graphics_api(api)
        .init_with_setup()
        .map_err(|error| BackendError::NoAdapter(error.to_string().replace('\n', " ")))?;
    let info = setup.adapter.get_info();
    let software = if info.device_type == DeviceType::Cpu { ", emulated on the CPU" } else { "" };
    Ok(Compute { device, adapter: format!("{}, {:?}{software}", info.name, info.backend) })
}
