//! PostgreSQL's binary arrays of fixed-size numbers. The client's general code takes longer for each
//! element than the server does.

use std::error::Error;

use bytes::{BufMut, BytesMut};
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

/// Dimensions, whether it has nulls, the element type, the length and the first index. Each element then follows its size.
const HEADER: usize = 20;

#[derive(Debug)]
pub struct Array<T>(pub Vec<T>);

pub trait Element: Copy + std::fmt::Debug {
    const TYPES: (Type, Type);
    const SIZE: usize = size_of::<Self>();
    fn read(bytes: &[u8]) -> Self;
    fn write(self, bytes: &mut [u8]);
}

macro_rules! element {
    ($number:ty, $element:ident, $array:ident) => {
        impl Element for $number {
            const TYPES: (Type, Type) = (Type::$element, Type::$array);

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_be_bytes(std::array::from_fn(|index| bytes[index]))
            }

            #[inline]
            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_be_bytes());
            }
        }
    };
}
element!(i32, INT4, INT4_ARRAY);
element!(f64, FLOAT8, FLOAT8_ARRAY);

impl<T> Array<T> {
    pub fn or_null(elements: Vec<T>) -> Option<Self> {
        (!elements.is_empty()).then_some(Self(elements))
    }
}

impl<'a, T: Element> FromSql<'a> for Array<T> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        if !raw.starts_with(&[0, 0, 0, 1, 0, 0, 0, 0]) {
            return Err("a block's array is not a plain list".into());
        }
        let elements = raw.get(HEADER..).unwrap_or_default().chunks_exact(4 + T::SIZE);
        Ok(Self(elements.map(|element| T::read(&element[4..])).collect()))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(Vec::new()))
    }

    fn accepts(given: &Type) -> bool {
        *given == T::TYPES.1
    }
}

impl<T: Element> ToSql for Array<T> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        [1, 0, T::TYPES.0.oid(), self.0.len().try_into()?, 1].into_iter().for_each(|word| out.put_u32(word));
        let start = out.len();
        out.resize(start + self.0.len() * (4 + T::SIZE), 0);
        for (bytes, element) in out[start..].chunks_exact_mut(4 + T::SIZE).zip(&self.0) {
            bytes[3] = T::SIZE as u8;
            element.write(&mut bytes[4..]);
        }
        Ok(IsNull::No)
    }

    fn accepts(given: &Type) -> bool {
        *given == T::TYPES.1
    }

    to_sql_checked!();
}
