CREATE TABLE users (
  id text PRIMARY KEY, stripe_customer_id text UNIQUE, comp_plan text, comp_until timestamptz,
  monthly_credits integer NOT NULL DEFAULT 0, pack_credits integer NOT NULL DEFAULT 0
);
CREATE TABLE subscriptions (
  id text PRIMARY KEY, user_id text NOT NULL REFERENCES users, status text NOT NULL,
  price_id text NOT NULL, quantity integer NOT NULL, cancel_at timestamptz
);
