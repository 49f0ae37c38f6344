package stripefake

// outline holds the fields that Stripe's SDKs promise for a kind of object, with the values
// that they have when the model has nothing to say. The contract tests hold it to Stripe's specs.
type outline struct{ always, before, since fields }

func nulls(names string) fields { return constants(`{}`, names) }

// Parts of objects that have no kind at Stripe.
const (
	partAddress   kind = "address"
	partBilling   kind = "billing_details"
	partCard      kind = "card"
	partContact   kind = "customer_details"
	partPending   kind = "pending_update"
	partRecurring kind = "recurring"
	partSettings  kind = "customer_invoice_settings"
)

var outlines = map[kind]outline{
	kindSubscription: {
		always: constants(`{"default_tax_rates": []}`, `application application_fee_percent billing_cycle_anchor_config billing_thresholds
			next_pending_invoice_item_invoice on_behalf_of payment_settings pending_invoice_item_interval schedule transfer_data plan quantity`),
		before: constants(`{"automatic_tax": {"enabled": false, "liability": null}}`, `discount`),
		since: constants(`{"automatic_tax": {"enabled": false, "liability": null, "disabled_reason": null}, "billing_schedules": [], "discounts": [],
			"invoice_settings": {"issuer": {"type": "self"}, "account_tax_ids": null, "custom_fields": null, "description": null, "footer": null}}`,
			`customer_account managed_payments`),
	},
	partPending: {always: nulls(`trial_from_plan`), since: nulls(`discount discounts metadata`)},
	kindItem:    {always: constants(`{"tax_rates": []}`, `billing_thresholds`), since: constants(`{"discounts": []}`, ``)},
	kindPlan:    {always: nulls(`transform_usage trial_period_days`), before: nulls(`aggregate_usage`), since: nulls(`meter`)},
	kindPrice: {
		always: constants(`{"tax_behavior": "unspecified"}`, `custom_unit_amount transform_quantity unit_amount_decimal`),
	},
	partRecurring: {always: nulls(`trial_period_days`), before: nulls(`aggregate_usage`), since: nulls(`meter`)},
	kindProduct:   {always: constants(`{"type": "service"}`, `package_dimensions shippable tax_code url`)},
	kindInvoice: {
		always: constants(`{"account_country": "US", "amount_shipping": 0, "customer_tax_exempt": "none", "default_tax_rates": [], "discounts": [],
			"issuer": {"type": "self"}, "payment_settings": {"default_mandate": null, "payment_method_options": null, "payment_method_types": null}}`,
			`account_name account_tax_ids application custom_fields customer_address customer_phone customer_shipping default_payment_method
			default_source description footer from_invoice invoice_pdf latest_revision next_payment_attempt on_behalf_of receipt_number rendering
			shipping_cost shipping_details statement_descriptor webhooks_delivered_at`),
		before: constants(`{"automatic_tax": {"enabled": false, "liability": null, "status": null}, "total_tax_amounts": []}`,
			`application_fee_amount discount quote tax transfer_data`),
		since: constants(`{"automatic_tax": {"enabled": false, "liability": null, "status": null, "disabled_reason": null, "provider": null},
			"amount_overpaid": 0, "total_taxes": [], "total_pretax_credit_amounts": []}`, `automatically_finalizes_at customer_account parent`),
	},
	kindLine: {
		always: constants(`{"discounts": []}`, ``),
		before: constants(`{"tax_amounts": [], "tax_rates": []}`, `plan unit_amount_excluding_tax`),
		since:  constants(`{"pretax_credit_amounts": [], "taxes": []}`, ``),
	},
	kindCustomer: {always: constants(`{"tax_exempt": "none", "preferred_locales": []}`, `address discount shipping`)},
	partSettings: {always: nulls(`custom_fields footer rendering_options`)},
	partAddress:  {always: nulls(`city country line1 line2 postal_code state`)},
	partBilling:  {since: nulls(`tax_id`)},
	partContact:  {always: constants(`{"tax_exempt": "none", "tax_ids": []}`, ``), since: nulls(`business_name individual_name`)},
	kindMethod:   {since: nulls(`customer_account`)},
	partCard: {
		always: constants(`{"brand": "visa", "display_brand": "visa", "country": "US", "exp_month": 12, "funding": "credit"}`,
			`checks networks three_d_secure_usage wallet`),
		since: nulls(`generated_from regulated_status`),
	},
	kindSetup: {
		always: constants(`{"payment_method_types": ["card"], "usage": "off_session"}`, `application automatic_payment_methods cancellation_reason
			client_secret description flow_directions last_setup_error latest_attempt mandate next_action on_behalf_of
			payment_method_configuration_details payment_method_options single_use_mandate`),
		since: nulls(`allowed_payment_method_types excluded_payment_method_types`),
	},
	kindIntent: {
		always: constants(`{"confirmation_method": "automatic"}`, `application application_fee_amount automatic_payment_methods canceled_at
			cancellation_reason description next_action on_behalf_of payment_method payment_method_configuration_details payment_method_options
			processing review setup_future_usage shipping statement_descriptor statement_descriptor_suffix transfer_data transfer_group`),
		since: nulls(`allowed_payment_method_types customer_account excluded_payment_method_types managed_payments`),
	},
	kindCharge: {
		always: nulls(`application application_fee application_fee_amount balance_transaction calculated_statement_descriptor description
			failure_balance_transaction fraud_details on_behalf_of outcome payment_method receipt_email receipt_number review shipping
			source_transfer statement_descriptor statement_descriptor_suffix transfer_data transfer_group`),
		before: nulls(`refunds`),
	},
	kindRefund: {
		always: nulls(`reason receipt_number source_transfer_reversal transfer_reversal`),
		since:  nulls(`customer_account payment_method`),
	},
	kindDispute: {
		always: constants(`{"balance_transactions": [], "is_charge_refundable": false}`, ``),
		before: constants(`{"evidence": {}, "evidence_details": {"due_by": null, "has_evidence": false, "past_due": false, "submission_count": 0}}`, ``),
		since: constants(`{"enhanced_eligibility_types": [], "evidence": {"enhanced_evidence": {}},
			"evidence_details": {"due_by": null, "has_evidence": false, "past_due": false, "submission_count": 0, "enhanced_eligibility": {}}}`, ``),
	},
	kindCreditNote: {
		always: constants(`{"amount_shipping": 0, "discount_amount": 0, "discount_amounts": []}`, `customer_balance_transaction effective_at
			memo reason shipping_cost subtotal_excluding_tax total_excluding_tax voided_at`),
		before: constants(`{"tax_amounts": []}`, ``),
		since:  constants(`{"pretax_credit_amounts": [], "refunds": [], "total_taxes": []}`, `customer_account`),
	},
	kindSession: {
		always: constants(`{"custom_fields": [], "payment_method_types": ["card"], "shipping_options": [],
			"custom_text": {"after_submit": null, "shipping_address": null, "submit": null, "terms_of_service_acceptance": null}}`,
			`after_expiration allow_promotion_codes billing_address_collection client_secret consent consent_collection currency_conversion
			customer_creation locale payment_link payment_method_collection payment_method_configuration_details payment_method_options
			recovered_from setup_intent shipping_address_collection shipping_cost submit_type total_details`),
		before: constants(`{"automatic_tax": {"enabled": false, "liability": null, "status": null}, "ui_mode": "hosted"}`, `shipping_details`),
		since: constants(`{"automatic_tax": {"enabled": false, "liability": null, "status": null, "provider": null}, "ui_mode": "hosted_page"}`,
			`adaptive_pricing collected_information customer_account discounts integration_identifier managed_payments origin_context
			permissions saved_payment_method_options wallet_options`),
	},
	kindSessionItem:  {always: constants(`{"amount_tax": 0}`, ``), since: nulls(`adjustable_quantity metadata`)},
	kindPortal:       {always: nulls(`flow locale on_behalf_of`), since: nulls(`customer_account`)},
	kindPortalConfig: {always: constants(`{"login_page": {"enabled": false, "url": null}}`, `application`)},
	kindEndpoint:     {always: nulls(`application`)},
	kindBalanceEntry: {always: nulls(`credit_note description`), since: nulls(`checkout_session customer_account`)},
	kindTransaction:  {always: nulls(`description exchange_rate`), since: constants(`{"balance_type": "payments"}`, ``)},
	kindTestClock:    {always: nulls(`name`), since: constants(`{"status_details": {}}`, ``)},
	kindEvent:        {always: nulls(`request`)},
}
