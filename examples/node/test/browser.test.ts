import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Sandbox } from "@paidup/client/sandbox";
import { launchBrowser, Person, startSite } from "./site.js";

const browser = await launchBrowser();
after(() => browser.close());

test("a subscriber pays, spends, is declined, loses access, pays again and cancels", async (t) => {
  const { url, sandbox } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  await ann.clicks("Library");
  await ann.sees("The library is part of Pro", /^20 credits$/);

  await ann.clicks("See the plans", "Choose monthly", "Pay by card");
  await ann.sees("Your purchase is ready to use", /^1,000 credits$/);
  await ann.clicks("Library");
  await ann.sees("Every pattern that Quill knows");
  await ann.clicks("Billing");
  await ann.sees(/^\$\d+\.00 a month\. You subscribed on \d+ \w+ \d{4}\.$/, /It renews on \d+ \w+ \d{4}/, "Receipt");

  await ann.clicks("Write");
  await ann.types("Topic", "sourdough");
  await ann.clicks("Write for 10 credits");
  await ann.sees("sourdough", /^990 credits$/);
  await ann.page.reload();
  await ann.sees("sourdough", /^990 credits$/);

  const [subscription] = (await sandbox.paidup.account("ann")).purchases;
  assert.ok(subscription);
  await sandbox.pay(subscription.id, "decline");
  await sandbox.advance("1mo");
  await ann.clicks("Library");
  await ann.sees("Your last payment failed", "Every pattern that Quill knows");
  await ann.clicks("Billing");
  await ann.sees("You owe $", "Unless you pay, Pro ends on");

  await sandbox.advance("8d");
  await ann.clicks("Library");
  await ann.sees("The library is part of Pro", "Your last payment failed");

  await ann.clicks("See your payments");
  await ann.sees("Pro comes back when you pay");
  await ann.clicks("Pay now", "Pay by card");
  await ann.sees("This invoice is paid");
  await ann.page.goto("/library");
  await ann.sees("Every pattern that Quill knows", /^1,000 credits$/);
  assert.equal(await ann.page.getByRole("alert").count(), 0);

  await ann.clicks("Billing", "Change plan or card", "Cancel subscription");
  await ann.sees("Keep subscription");
  await ann.clicks("Back to the app");
  await ann.sees("It ends on");
  await sandbox.advance("1mo");
  await ann.clicks("Billing");
  await ann.sees("The free plan");
});

test("a guest buys, then signs up and claims the purchase, which nobody else can", async (t) => {
  const { url } = await startSite(t);
  const guest = await Person.at(url, browser);
  await guest.clicks("Choose yearly", "Pay by card");
  await guest.sees("One more step");
  const successPage = guest.page.url();
  const name = `<i>Zoë</i> & "co"; a=b`;
  await guest.types("Your name", name);
  await guest.clicks("Sign up");
  await guest.sees("Your purchase is ready to use", name);
  await guest.clicks("Billing");
  await guest.sees("a year. You subscribed on", "It renews on");
  const receipt = await guest.page.getByRole("link", { name: "Receipt" }).getAttribute("href");

  const bob = await Person.at(url, browser);
  await bob.signsIn("bob");
  await bob.page.goto(successPage);
  await bob.clicks("Add it to my account");
  await bob.sees("belongs to another account", /^20 credits$/);
  await bob.page.goto(receipt ?? "");
  await bob.sees("No such payment");
});

test("the success page follows a bank debit, and then its refund", async (t) => {
  const { url, sandbox } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  await ann.clicks("Buy a pack", "Pay by bank debit");
  await ann.sees("still being processed");
  await sandbox.advance("5d");
  await ann.page.reload();
  await ann.sees("Your purchase is ready to use", /^520 credits$/);
  await sandbox.refund(new URL(ann.page.url()).searchParams.get("session_id") ?? "");
  await ann.page.reload();
  await ann.sees("This purchase gives no access", /^20 credits$/);
});

async function subscriptionOf(sandbox: Sandbox, account: string): Promise<string> {
  return (await sandbox.paidup.account(account)).purchases.find(({ kind }) => kind === "subscription")?.id ?? assert.fail("there is no subscription");
}

test("a guest who wanders off and signs in from the header keeps what they bought, though they clicked twice", async (t) => {
  const { url } = await startSite(t);
  const guest = await Person.at(url, browser);
  await guest.clicks("Buy a pack");
  await guest.page.getByRole("button", { name: "Pay by card" }).dblclick();
  await guest.sees("One more step");
  await guest.clicks("Pricing", "Choose monthly", "Pay by card");
  await guest.sees("One more step");
  await guest.clicks("Pricing");
  await guest.signsIn("ann");
  await guest.sees("Your purchase is ready to use", /^1,500 credits$/);
  await guest.clicks("Billing");
  await guest.sees("Credit pack", "Its credits last until");
  await guest.clicks("Change plan or card");
  await guest.sees("Cancel subscription");
});

test("two Checkouts that are open at once are for one Stripe customer", async (t) => {
  const { url, sandbox } = await startSite(t);
  const tabs = [await Person.at(url, browser), await Person.at(url, browser)];
  for (const [i, tab] of tabs.entries()) {
    await tab.signsIn("ann");
    await tab.clicks(i === 0 ? "Buy a pack" : "Choose monthly");
    await tab.sees("Pay by card");
  }
  for (const tab of tabs) {
    await tab.clicks("Pay by card");
    await tab.sees("Your purchase is ready to use");
  }
  const { customers, purchases } = await sandbox.paidup.account("ann");
  assert.deepEqual(purchases.map(({ customer }) => customer), [customers[0], customers[0]]);
});

test("after a first bank debit fails there is a way to pay again, and only the new subscription renews", async (t) => {
  const { url, sandbox } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  await ann.clicks("Choose monthly", "Pay by bank debit", "Billing");
  await ann.sees("Your bank is still sending");
  await sandbox.pay(await subscriptionOf(sandbox, "ann"), "decline");
  await sandbox.advance("5d");
  await ann.clicks("Billing");
  await ann.sees("Its payment did not go through");
  await ann.clicks("Subscribe again", "Choose monthly", "Pay by card");
  await ann.sees("Your purchase is ready to use", /^1,000 credits$/);
  assert.equal((await sandbox.paidup.account("ann")).purchases.filter(({ renews_at }) => renews_at).length, 1);
});

test("a declined switch to yearly says what they have, what they owe and what happens next", async (t) => {
  const { url, sandbox } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  await ann.clicks("Choose monthly", "Pay by card", "Billing");
  const purchase = await subscriptionOf(sandbox, "ann");
  await sandbox.advance("2d");
  await sandbox.pay(purchase, "decline");
  await sandbox.change(purchase, { interval: "year" });
  await ann.clicks("Billing");
  await ann.sees(/You owe \$\d+\.\d\d/, /Unless you pay, Pro ends on \d+ \w+ \d{4}/, "Once you have paid, it renews on");
  assert.doesNotMatch(await ann.page.innerText("main"), /It renews on/);
});

test("an invoice that would give nothing cannot be paid, even from an old page", async (t) => {
  const { url, sandbox } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  const { purchase } = await sandbox.buy({ account: "ann", plan: "pro" });
  await sandbox.pay(purchase, "decline");
  await sandbox.advance("1mo");
  await ann.clicks("Billing");
  await ann.sees("You owe");
  await sandbox.cancel(purchase);
  await ann.clicks("Pay now");
  await ann.sees("no longer due");
  await ann.clicks("See your payments");
  await ann.sees("The free plan");
  assert.equal(await ann.page.getByText("Pay now").count(), 0);
});

test("buying yearly while a canceled month runs warns of the overlap first", async (t) => {
  const { url } = await startSite(t);
  const ann = await Person.at(url, browser);
  await ann.signsIn("ann");
  await ann.clicks("Choose monthly", "Pay by card", "Billing", "Change plan or card", "Cancel subscription");
  await ann.sees("Keep subscription");
  await ann.clicks("Back to the app", "Pricing", "Choose yearly");
  await ann.sees("you would pay for both");
  await ann.clicks("Buy it anyway", "Pay by card", "Billing");
  await ann.sees("It ends on", "a year. You subscribed on");
});
