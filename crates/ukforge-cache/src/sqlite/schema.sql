CREATE TABLE entries_v1 (
  address BLOB NOT NULL,
  slot INTEGER NOT NULL,
  version TEXT NOT NULL,
  toolchain TEXT NOT NULL,
  device TEXT NOT NULL,
  name TEXT NOT NULL,
  options TEXT NOT NULL,
  size INTEGER NOT NULL,
  last_used REAL NOT NULL,
  entry BLOB NOT NULL,
  PRIMARY KEY (address, slot)
);

CREATE INDEX entries_by_use_v1 ON entries_v1 (last_used);

CREATE TABLE toolchains_v1 (
  toolchain TEXT PRIMARY KEY,
  version TEXT NOT NULL,
  path TEXT NOT NULL,
  first_used REAL NOT NULL,
  entries INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER count_added_v1 AFTER INSERT ON entries_v1 BEGIN
  UPDATE toolchains_v1 SET entries = entries + 1 WHERE toolchain = new.toolchain;
END;

CREATE TRIGGER count_removed_v1 AFTER DELETE ON entries_v1 BEGIN
  UPDATE toolchains_v1 SET entries = entries - 1 WHERE toolchain = old.toolchain;
  DELETE FROM toolchains_v1 WHERE toolchain = old.toolchain AND entries = 0;
END;

CREATE TABLE notes_v1 (address BLOB NOT NULL, note BLOB NOT NULL);
