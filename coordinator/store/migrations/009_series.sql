-- Which of these the history has had, so that finding a model's series does not read its whole past.
CREATE TABLE series (
  suite      TEXT NOT NULL,
  model      TEXT NOT NULL,
  variant    TEXT NOT NULL,
  card_model TEXT NOT NULL,
  PRIMARY KEY (suite, model, variant, card_model)
) STRICT, WITHOUT ROWID;

INSERT INTO series SELECT DISTINCT suite, model, variant, card_model FROM history;
