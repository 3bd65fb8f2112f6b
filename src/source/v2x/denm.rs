//! A DENM as far as its cause. The rest gives no facts and is left unread, and with it the extensions of later releases.
#![allow(dead_code, reason = "fields are there to be decoded past")]

use c_its_parser::standards::cdd_1_3_1_1::its_container as its;
use c_its_parser::standards::denm_1_3_1::denm_pdu_descriptions::ManagementContainer;
use rasn::prelude::*;

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Denm<S> {
    header: its::ItsPduHeader,
    pub containers: Containers<S>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Containers<S> {
    pub management: ManagementContainer,
    pub situation: Option<S>,
    location: Option<()>,
    alacarte: Option<()>,
}

/// Of protocol version 1.
#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct FirstSituation {
    /// The extension marker, and whether a linked cause and a history follow.
    preamble: FixedBitString<3>,
    information_quality: its::InformationQuality,
    pub cause: u8,
    pub subcause: u8,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Situation {
    preamble: FixedBitString<3>,
    information_quality: its::InformationQuality,
    is_cause_extended: bool,
    pub cause: u8,
    pub subcause: u8,
}
