import assert from "node:assert/strict";
import { after, test } from "node:test";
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
  await ann.sees(/Pro, renews on \d+ \w+ \d{4}/, "Receipt");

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
  await ann.sees("Pro, unpaid: access ends on");

  await sandbox.advance("8d");
  await ann.clicks("Library");
  await ann.sees("The library is part of Pro", "Your last payment failed");

  await ann.clicks("See your payments");
  await ann.sees(/^Pro, unpaid$/);
  await ann.clicks("Pay now", "Pay by card");
  await ann.sees("This invoice is paid");
  await ann.page.goto("/library");
  await ann.sees("Every pattern that Quill knows", /^1,000 credits$/);
  assert.equal(await ann.page.getByRole("alert").count(), 0);

  await ann.clicks("Billing", "Change plan or card", "Cancel subscription");
  await ann.sees("Keep subscription");
  await ann.clicks("Back to the app");
  await ann.sees("Pro, ends on");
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
  await guest.sees("Pro, renews on");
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
