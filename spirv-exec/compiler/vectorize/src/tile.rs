//! Which work-items share a tile, and so how the ids differ within it.

use softwarp_abi::variant::Groups;
use softwarp_ir::Query;
use softwarp_ir::analysis::{Lanes, Linear, Shape};
use std::fmt::{self, Display, Formatter};

/// A tile is `rows` vectors of `lanes` work-items that go through the code together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub lanes: u32,
    pub rows: u32,
    pub lane_dimension: usize,
    pub row_dimension: usize,
    /// Lanes follow the linear local id, and there is one row.
    pub linear: bool,
    pub groups: Groups,
}

impl Tile {
    pub fn row_of(lanes: u32, groups: Groups) -> Self {
        Self { lanes, rows: 1, lane_dimension: 0, row_dimension: 1, linear: false, groups }
    }

    /// One row in a dimension, for any groups.
    pub fn along(lane_dimension: usize, lanes: u32) -> Self {
        Self { lane_dimension, row_dimension: (lane_dimension + 1) % 3, ..Self::row_of(lanes, Groups::Any) }
    }

    /// The same tile with rows and lanes exchanged.
    pub fn transposed(&self) -> Self {
        let (lane_dimension, row_dimension) = (self.row_dimension, self.lane_dimension);
        Self { lanes: self.rows, rows: self.lanes, lane_dimension, row_dimension, ..*self }
    }

    /// The same work-items, if they have consecutive linear ids, without rows.
    pub fn in_one_row(self) -> Self {
        if self.rows == 1 { self } else { Self { linear: true, ..Self::row_of(self.width(), self.groups) } }
    }

    pub fn width(&self) -> u32 {
        self.lanes * self.rows
    }

    pub fn size(&self) -> [u32; 3] {
        let mut size = [1; 3];
        size[self.row_dimension] = self.rows;
        size[self.lane_dimension] = self.lanes;
        size
    }

    pub fn group_size(&self) -> Option<[u32; 3]> {
        if let Groups::Exactly(size) = self.groups { Some(size) } else { None }
    }

    /// Whether no tile reaches past its group in this dimension.
    pub fn is_whole(&self, dimension: usize) -> bool {
        let step = self.size()[dimension];
        match self.groups {
            Groups::Exactly(size) if self.linear => size.iter().product::<u32>() % step == 0,
            Groups::Exactly(size) => size[dimension] % step == 0,
            Groups::Unobserved { whole_tiles } => whole_tiles || step == 1,
            Groups::Any => step == 1,
        }
    }

    pub fn query_shape(&self, query: Query, dimension: usize) -> Shape {
        let along_lanes =
            |stride: u32| Shape { lanes: Lanes::Linear(Linear::exact(stride.into())), rows: self.rows > 1 };
        match query {
            Query::GlobalId | Query::LocalId if self.linear => {
                // Groups of any size are mostly wider than a tile; a known size comes here only if it is not.
                let guess = Lanes::Linear(Linear::guess((dimension == 0).into()));
                Shape { lanes: if self.group_size().is_some() { Lanes::Varying } else { guess }, rows: false }
            }
            Query::GlobalId | Query::LocalId if dimension == self.lane_dimension => {
                Shape { rows: false, ..along_lanes(1) }
            }
            Query::GlobalId | Query::LocalId => {
                Shape { lanes: Lanes::Uniform, rows: dimension == self.row_dimension && self.rows > 1 }
            }
            Query::LocalLinearId => {
                along_lanes(self.group_size().map_or(1, |size| size[..self.lane_dimension].iter().product()))
            }
            Query::SubGroupLocalId => along_lanes(if self.lane_dimension == 0 { 1 } else { self.rows }),
            _ => Shape::UNIFORM,
        }
    }
}

impl Display for Tile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [lanes, rows] = [self.lane_dimension, self.row_dimension].map(|dimension| ["x", "y", "z"][dimension]);
        write!(f, "{} lanes along {}", self.lanes, if self.linear { "the linear id" } else { lanes })?;
        if self.rows > 1 { write!(f, ", {} rows along {rows}", self.rows) } else { Ok(()) }
    }
}
