-- The app's customers as three libraries would hold them, with the columns that the page reads.
CREATE SCHEMA cashier;
CREATE TABLE cashier.users AS SELECT id, stripe_customer_id AS stripe_id,
  CASE WHEN comp_plan = 'pro' THEN comp_until AT TIME ZONE 'UTC' END AS trial_ends_at FROM users;
CREATE TABLE cashier.subscriptions AS SELECT row_number() OVER (ORDER BY id) AS id, user_id, status AS stripe_status,
  CASE WHEN status = 'canceled' THEN now() - interval '1 day' ELSE cancel_at END AT TIME ZONE 'UTC' AS ends_at FROM subscriptions;
CREATE TABLE cashier.subscription_items AS SELECT row_number() OVER (ORDER BY id) AS subscription_id, price_id AS stripe_price, quantity FROM subscriptions;

CREATE SCHEMA better_auth;
CREATE TABLE better_auth.subscription AS SELECT id AS "stripeSubscriptionId", user_id AS "referenceId", status, quantity AS seats,
  CASE WHEN price_id LIKE '%Pro%' THEN 'pro' WHEN price_id LIKE '%Basic%' THEN 'basic' ELSE 'seats' END AS plan,
  cancel_at IS NOT NULL AS "cancelAtPeriodEnd", coalesce(cancel_at, now()) AS "periodEnd" FROM subscriptions;

CREATE SCHEMA stripe;
CREATE TYPE stripe.subscription_status AS ENUM ('trialing', 'active', 'canceled', 'incomplete', 'incomplete_expired', 'past_due', 'unpaid');
CREATE TABLE stripe.customers AS SELECT stripe_customer_id AS id FROM users WHERE stripe_customer_id IS NOT NULL;
CREATE TABLE stripe.subscriptions AS SELECT s.id, u.stripe_customer_id AS customer, status::stripe.subscription_status,
  extract(epoch FROM cancel_at)::integer AS cancel_at FROM subscriptions s JOIN users u ON u.id = s.user_id;
CREATE TABLE stripe.subscription_items AS SELECT id AS subscription, price_id AS price, quantity, NULL::boolean AS deleted FROM subscriptions;
