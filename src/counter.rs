//! Counts by the variants of an enum.

/// Defines a public counter for `$key`, which has `ALL` in the order of its variants. It serializes as a map.
macro_rules! counter {
    ($(#[$doc:meta])* $name:ident by $key:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name([u64; <$key>::ALL.len()]);

        impl $name {
            /// The count for one variant.
            pub fn get(&self, key: $key) -> u64 {
                self.0[key as usize]
            }

            /// The sum of all the counts.
            pub fn total(&self) -> u64 {
                self.0.iter().sum()
            }

            pub(crate) fn add(&mut self, key: $key, count: u64) {
                self.0[key as usize] += count;
            }

            /// The variants whose count is not 0.
            pub(crate) fn present(self) -> impl Iterator<Item = ($key, u64)> {
                <$key>::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
            }
        }

        impl FromIterator<$key> for $name {
            fn from_iter<I: IntoIterator<Item = $key>>(keys: I) -> Self {
                let mut counter = Self::default();
                for key in keys {
                    counter.add(key, 1);
                }
                counter
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let parts: Vec<String> = self.present().map(|(key, count)| format!("{count} {}", key.name())).collect();
                f.pad(&if parts.is_empty() { "no jobs".into() } else { parts.join(", ") })
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(<$key>::ALL.into_iter().zip(self.0))
            }
        }
    };
}

pub(crate) use counter;
