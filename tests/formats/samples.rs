//! One small file of each text format.

pub const VANETZA: &str = r#"{"timestamp": 1704067200.1, "stationID": 7, "fields": {"header": {"stationID": 7}, "cam": {"generationDeltaTime": 20360,
  "camParameters": {"basicContainer": {"stationType": 5, "referencePosition": {"latitude": 52.25, "longitude": 10.5}},
    "highFrequencyContainer": {"basicVehicleContainerHighFrequency": {"heading": {"headingValue": 90.5}, "speed": {"speedValue": 10},
      "vehicleLength": {"vehicleLengthValue": 4.5}, "vehicleWidth": 1.8, "longitudinalAcceleration": {"value": -1.2}}},
    "lowFrequencyContainer": {"basicVehicleContainerLowFrequency": {"exteriorLights": {"leftTurnSignalOn": true}}}}}}}"#;

pub const ORANGE: &str = r#"{"type": "cam", "source_uuid": "u", "timestamp": 1704067200100, "message": {"station_id": 7, "generation_delta_time": 20360,
  "basic_container": {"station_type": 5, "reference_position": {"latitude": 522500000, "longitude": 105000000}},
  "high_frequency_container": {"heading": 905, "speed": 1000, "longitudinal_acceleration": -12, "vehicle_length": 45, "vehicle_width": 18},
  "low_frequency_container": {"exterior_lights": "00100000"}}}"#;

pub const ODE: &str = r#"{"metadata": {"recordGeneratedAt": "2024-01-01T00:00:02.1Z[UTC]"}, "payload": {"data": {"coreData": {"id": "000000AB",
  "secMark": 2000, "position": {"latitude": 52.25, "longitude": 10.5}, "speed": 10, "heading": 90, "accelSet": {"accelLong": 20.01}}}}}"#;

pub const PERCEPTION: &str = r#"{"timestamp": 1704067200.1, "stationID": 7, "fields": {"header": {"stationID": 7}, "payload": {
  "managementContainer": {"referenceTime": 631152005, "referencePosition": {"latitude": 52.25, "longitude": 10.5}},
  "cpmContainers": [{"containerId": 5, "containerData": {"perceivedObjects": [{"objectId": 3,
    "position": {"xCoordinate": {"value": -10}, "yCoordinate": {"value": 20}},
    "velocity": {"cartesianVelocity": {"xVelocity": {"value": 3}, "yVelocity": {"value": 4}}}}]}}]}}}"#;

pub const GEOJSON: &str = r#"{"type": "FeatureCollection", "features": [
  {"type": "Feature", "id": "l1", "properties": {"class": "Lane", "speedLimit": 50, "connect": ["l2", "l3"], "note": null},
   "geometry": {"type": "Polygon", "coordinates": [[[10, 52], [10.5, 52], [10.5, 52.5], [10, 52]]]}},
  {"type": "Feature", "properties": {"owner": {"name": "City"}}, "geometry": {"type": "Point", "coordinates": [10, 52, 80]}}]}"#;

/// A one-way street from the south meets one that runs from west to east.
pub const STREETS: &str = r#"<?xml version="1.0"?>
<osm version="0.6">
  <node id="1" lon="10" lat="52"><tag k="highway" v="traffic_signals"/></node>
  <node id="2" lon="10" lat="51.999"/><node id="3" lon="9.999" lat="52"/><node id="4" lon="10.001" lat="52"/>
  <way id="8"><nd ref="2"/><nd ref="1"/><tag k="highway" v="primary"/><tag k="oneway" v="yes"/><tag k="lanes" v="2"/><tag k="maxspeed" v="30 mph"/></way>
  <way id="9"><nd ref="3"/><nd ref="1"/><nd ref="4"/><tag k="highway" v="residential"/><tag k="name" v="Ash &amp; Elm"/></way>
</osm>"#;

/// Two lanelets to the north. The right bound of the first is drawn backwards.
pub const LANELETS: &str = r#"<?xml version="1.0"?>
<osm>
  <node id="1" lon="10" lat="52"/><node id="2" lon="10" lat="52.001"/><node id="3" lon="10" lat="52.002"/>
  <node id="4" lon="10.00005" lat="52"/><node id="5" lon="10.00005" lat="52.001"/><node id="6" lon="10.00005" lat="52.002"/>
  <way id="11"><nd ref="1"/><nd ref="2"/></way><way id="12"><nd ref="5"/><nd ref="4"/></way>
  <way id="13"><nd ref="2"/><nd ref="3"/></way><way id="14"><nd ref="5"/><nd ref="6"/></way><way id="15"><nd ref="2"/><nd ref="5"/></way>
  <relation id="21"><member type="way" ref="11" role="left"/><member type="way" ref="12" role="right"/>
    <member type="relation" ref="23" role="regulatory_element"/><tag k="type" v="lanelet"/><tag k="subtype" v="road"/></relation>
  <relation id="22"><member type="way" ref="13" role="left"/><member type="way" ref="14" role="right"/><tag k="type" v="lanelet"/></relation>
  <relation id="23"><member type="way" ref="15" role="ref_line"/><tag k="type" v="regulatory_element"/><tag k="subtype" v="traffic_light"/></relation>
</osm>"#;

pub const LOOPS: &str = r#"<?xml version="1.0"?>
<detector>
  <interval begin="0.00" end="60.00" id="d" nVehContrib="2" flow="120.00" occupancy="1.5" speed="10.00"/>
  <interval begin="60.00" end="120.00" id="d" nVehContrib="0" flow="0.00" occupancy="0" speed="-1.00"/>
</detector>"#;

pub const GPX: &str = r#"<?xml version="1.0"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
  <wpt lat="52" lon="10"><name>Home</name></wpt>
  <trk><type>cycling</type><trkseg/><trkseg>
    <trkpt lat="52" lon="10"><time>1970-01-01T00:00:10Z</time></trkpt>
    <trkpt lat="52.0009" lon="10"><time>1970-01-01T01:00:30+01:00</time></trkpt>
  </trkseg></trk>
</gpx>"#;

pub const VISSIM: &str = "$VISION\n* File: a.inpx\n* SIMSEC: SimSec, Simulation second [s]\n* SPEED: Speed, Speed [km/h]\n*\n\
$VEHICLE:SIMSEC;NO;VEHTYPE;POS;COORDFRONT;SPEED\n0.00;1;100;3.1;0.000 0.000 0.000;36.00\n1.00;1;100;13.1;0.000 10.000 0.000;36.00\n";

pub const LONG_TABLE: &str =
    "time,subject,property,value\n0,1,type,Car\n0,1,x,0\n0,1,y,0\n1,1,y,10\n1,1,x,0\n";

pub const OWL_XML: &str = r##"<?xml version="1.0"?>
<!DOCTYPE Ontology [<!ENTITY t "http://example.org/t#">]>
<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://example.org/t" ontologyIRI="http://example.org/t">
  <Prefix name="t" IRI="&t;"/>
  <SubClassOf><Class IRI="#Van"/><Class abbreviatedIRI="t:Motor"/></SubClassOf>
  <SubClassOf><Class IRI="#Motor"/><ObjectSomeValuesFrom><ObjectProperty IRI="#drivenBy"/><Class IRI="#Person"/></ObjectSomeValuesFrom></SubClassOf>
  <InverseObjectProperties><ObjectProperty IRI="#drives"/><ObjectProperty IRI="&t;drivenBy"/></InverseObjectProperties>
  <ClassAssertion><Class IRI="#Van"/><NamedIndividual IRI="#v"/></ClassAssertion>
  <DataPropertyAssertion><DataProperty IRI="#seats"/><NamedIndividual IRI="#v"/>
    <Literal datatypeIRI="http://www.w3.org/2001/XMLSchema#integer">3</Literal></DataPropertyAssertion>
</Ontology>"##;
