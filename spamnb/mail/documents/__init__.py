"""The text and links of PDF and office documents. A reader is loaded only when it is needed."""
