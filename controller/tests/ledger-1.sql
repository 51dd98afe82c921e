-- A ledger of format 1, with every kind of fact. Never change this file: every later setsort must open it.
PRAGMA application_id = 1397969492;
PRAGMA user_version = 1;
CREATE TABLE facts (id INTEGER PRIMARY KEY, unix_millis INTEGER NOT NULL, fact TEXT NOT NULL) STRICT;
CREATE TABLE tubs (first_fact INTEGER PRIMARY KEY REFERENCES facts) STRICT;
CREATE TABLE running (boot TEXT NOT NULL) STRICT;
INSERT INTO running VALUES ('an earlier boot');
INSERT INTO facts (unix_millis, fact) VALUES
(1, '{"tub_started":{"tub":{"pieces":200,"max_passes":null,"hints":{"years":[1998,2006],"themes":[],"sets":[]}},"layout":{"buckets":4,"safe":0,"capacity":null,"feeder_lag_millis":0,"transit_millis":0,"travel":null},"lessons":{"camera":{"suspicions":[["m1","m2",0.2,1.5]],"read_rightly":[["m2",3.0]],"prevalence":0.05},"found":["7140-1"]},"last_pieces":[{"run":1,"serial":9}],"last_commands":[{"sender":5,"serial":1}]}}'),
(2, '{"roles":[[0,{"job":"hold"}],[1,{"job":"bulk"}],[2,{"job":"set","aims":[{"set":"7140-1","from_loose_pieces":false,"shelf":null}]}],[3,{"job":{"overflow":2}}]]}'),
(3, '{"read":{"classified":{"seen":{"piece":{"run":2,"serial":0},"at":{"actuator_run":3,"micros":4},"blur_millis":0,"speed":100},"reading":{"ids":"rebrickable","parts":[["m1",0.9]],"colors":[[4,1.0]]},"tag":7},"sent_to":2}}'),
(4, '{"landed":{"piece":{"run":2,"serial":0},"landing":{"Sensed":2}}}'),
(5, '{"landed":{"piece":{"run":2,"serial":1},"landing":{"Inferred":0}}}'),
(6, '{"landed":{"piece":{"run":2,"serial":2},"landing":{"InDoubt":1}}}'),
(7, '"power_failed"'),
(8, '{"layout_changed":{"buckets":3,"safe":0,"capacity":50,"feeder_lag_millis":1,"transit_millis":2,"travel":{"stops":[{"position":null,"layer":1},{"position":1.0,"layer":0},{"position":2.0,"layer":0}],"profile":{"speed":1.0,"acceleration":2.0},"turn":null,"layer_seconds":0.4,"settle_seconds":0.05}}}'),
(9, '{"stopped":"end_of_pass"}'),
(10, '{"acted":{"sender":5,"serial":2}}'),
(11, '{"ordered":{"stop":"end_of_pass","orders":{"pack":[],"singles":[],"bulk":[],"hopper_is_bulk":false,"shelve":[],"feed":[{"Bucket":0}]},"final_orders":{"pack":[{"set":{"set":"7140-1","name":"X-wing","needs":263,"completeness":0.5,"price":9.0,"price_is_estimate":false,"gain":2.0,"from_loose_pieces":false},"from":[{"Bucket":0}]}],"singles":[],"bulk":[],"hopper_is_bulk":false,"shelve":[{"bucket":2,"label":"A"}],"feed":[]},"purposes":[[{"Bucket":0},"hold"],[{"Shelf":"A"},"bulk"]]}}'),
(12, '"finish_chosen"'),
(13, '"confirmed"');
INSERT INTO tubs VALUES (1);
