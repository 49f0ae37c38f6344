-- A copy of paidup's access in PostgreSQL, which mirror.py keeps right. Join on the view paidup_access.

create table if not exists paidup_accounts (
  account text primary key,
  -- When its features were asked for.
  read_at timestamptz not null default '-infinity',
  -- When to ask again: at once after a notification, and otherwise at the answer's changes_at.
  due_at  timestamptz
);
create index if not exists paidup_accounts_due on paidup_accounts (due_at) where due_at is not null;

create table if not exists paidup_features (
  account   text not null references paidup_accounts on delete cascade,
  feature   text not null,
  max_count bigint,      -- The feature's limit, or null for none.
  text      text,
  until     timestamptz, -- Null is never.
  primary key (account, feature)
);

-- A feature ends on time here even if the mirror has stopped.
create or replace view paidup_access as
  select account, feature, max_count, text from paidup_features where until is null or until > now();
