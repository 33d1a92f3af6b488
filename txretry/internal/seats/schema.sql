CREATE TABLE seat (number int PRIMARY KEY, holder text);
