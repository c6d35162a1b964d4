#include "gui/dialogs/change_dialog.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QGuiApplication>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QPushButton>
#include <algorithm>

#include "gui/models/commands.h"

namespace rdmatgt::gui {
namespace {

constexpr int kTypingPauseMs = 250;
constexpr int kListRowsMax = 5;

QPushButton* addCopyButton(QDialogButtonBox* buttons, const QString& text, QPlainTextEdit* view) {
  QPushButton* copy = buttons->addButton(text, QDialogButtonBox::ResetRole);
  copy->setAutoDefault(false);
  QObject::connect(copy, &QPushButton::clicked, view,
                   [view] { QGuiApplication::clipboard()->setText(view->toPlainText()); });
  return copy;
}

}  // namespace

ChangeDialog::ChangeDialog(Feed& feed, Change change, QWidget* parent)
    : QDialog(parent),
      m_feed(feed),
      m_change(std::move(change)),
      m_form(new QWidget),
      m_plan(makeTextView("Plan")),
      m_command(makeTextView("Command")),
      m_trouble(new Banner("trouble")) {
  setAttribute(Qt::WA_DeleteOnClose);
  setWindowTitle(plainText(m_change.title));
  m_plan->setFont(font());
  m_plan->setMinimumHeight(6 * fontMetrics().height());
  m_command->setFixedHeight(3 * fontMetrics().height() + kGap + 2);

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  m_apply = buttons->addButton(m_change.verb, QDialogButtonBox::AcceptRole);
  m_copy = addCopyButton(buttons, "Copy command", m_command);

  connect(buttons, &QDialogButtonBox::accepted, this, [this] { apply(); });
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  m_pause.setSingleShot(true);
  connect(&m_pause, &QTimer::timeout, this, [this] { requestPlan(); });

  auto* form = new QFormLayout(m_form);
  form->setContentsMargins(0, 0, 0, 0);
  for (const Field& field : std::as_const(m_change.fields)) {
    QWidget* editor = makeEditor(field);
    editor->setAccessibleName(field.label);
    form->addRow(new Label(field.label), editor);
  }
  auto* layout = new QVBoxLayout(this);
  layout->setSpacing(kGap - 2);
  layout->addWidget((new Label(m_change.title, Tone::Heading, 1.25))->wrapped());
  layout->addWidget((new Label(m_change.note, Tone::Muted))->wrapped());
  layout->addWidget(m_form);
  layout->addWidget(new Label("Plan", Tone::Heading));
  layout->addWidget(m_trouble);
  layout->addWidget(m_plan, 1);
  layout->addWidget(new Label("The same in a shell", Tone::Heading));
  layout->addWidget(m_command);
  layout->addWidget(buttons);
  // Where there is nothing to fill in, a stray Enter must not apply the change.
  (m_change.fields.isEmpty() ? buttons->button(QDialogButtonBox::Cancel) : m_apply)
      ->setDefault(true);
  resize(120 * fontMetrics().averageCharWidth(),
         minimumSizeHint().height() + 5 * fontMetrics().height());
  if (auto* first = form->itemAt(0, QFormLayout::FieldRole)) first->widget()->setFocus();
  withdrawPlan();
  m_pause.start(0);
}

QWidget* ChangeDialog::makeEditor(const Field& field) {
  const auto typed = [this, field](const QString& text) {
    setValue(field.key, field.valueOf(text));
  };
  if (field.kind == Field::Kind::Names) return makeNameList(field);
  if (field.kind == Field::Kind::Flag) {
    auto* box = new QCheckBox;
    connect(box, &QCheckBox::toggled, this,
            [this, key = field.key](bool on) { setValue(key, on); });
    return box;
  }
  if (field.kind == Field::Kind::Choice) {
    auto* box = new QComboBox;
    box->addItems(field.choices);
    box->setCurrentText(field.initial.value(0));
    typed(box->currentText());
    connect(box, &QComboBox::currentTextChanged, this, typed);
    return box;
  }
  auto* edit = new QLineEdit;
  edit->setPlaceholderText(field.hint);
  if (field.kind == Field::Kind::Secret) edit->setEchoMode(QLineEdit::Password);
  connect(edit, &QLineEdit::textChanged, this, typed);
  edit->setText(field.initial.value(0));
  return edit;
}

QWidget* ChangeDialog::makeNameList(const Field& field) {
  if (field.choices.isEmpty()) return new Label(field.hint, Tone::Muted);
  auto* list = new QListWidget;
  list->setUniformItemSizes(true);
  for (const QString& name : field.choices) {
    auto* item = new QListWidgetItem(name, list);
    item->setCheckState(field.initial.contains(name) ? Qt::Checked : Qt::Unchecked);
    if (field.initial.contains(name)) list->setCurrentItem(item);
  }
  list->setFixedHeight(std::clamp(list->count(), 2, kListRowsMax) * list->sizeHintForRow(0) + 6);
  const auto collect = [this, list, key = field.key] {
    QJsonArray names;
    for (int row = 0; row < list->count(); ++row) {
      if (list->item(row)->checkState() == Qt::Checked) names << list->item(row)->text();
    }
    setValue(key, names.isEmpty() ? QJsonValue(QJsonValue::Undefined) : names);
  };
  collect();
  connect(list, &QListWidget::itemChanged, this, collect);
  return list;
}

void ChangeDialog::setValue(const QString& key, const QJsonValue& value) {
  m_values.insert(key, value);  // Undefined removes it.
  m_trouble->display(Tone::Error, {});
  withdrawPlan();
  m_pause.start(kTypingPauseMs);
}

void ChangeDialog::withdrawPlan() {
  ++m_edition;
  m_apply->setEnabled(false);
  const QString missing = m_change.missing(m_values);
  m_plan->clear();
  m_plan->setPlaceholderText(missing.isEmpty() ? "Asking the daemon…"
                                               : "The plan needs: " + missing);
  m_copy->setEnabled(missing.isEmpty());
  const QStringList words =
      m_feed.source().commandPrefix() + cliArguments(m_change.method, m_change.params(m_values));
  m_command->setPlainText(missing.isEmpty() ? shellCommand(words) : QString());
}

void ChangeDialog::requestPlan() {
  if (!m_change.missing(m_values).isEmpty()) return;
  QJsonObject params = m_change.params(m_values);
  params["dry_run"] = true;
  m_feed.source().call(m_change.method, params, this,
                       [this, edition = m_edition](const Reply& reply) {
                         if (edition != m_edition) return;
                         if (!reply.ok()) {
                           m_plan->setPlaceholderText("There is no plan.");
                           return m_trouble->display(Tone::Error, reply.error);
                         }
                         m_revision = reply.result["revision"];
                         m_plan->setPlainText(describePlan(reply.result));
                         m_apply->setEnabled(true);
                       });
}

void ChangeDialog::apply() {
  QJsonObject params = m_change.params(m_values);
  params["revision"] = m_revision;
  m_applying = true;
  m_apply->setEnabled(false);
  m_form->setEnabled(false);
  m_trouble->display(Tone::Plain, "Applying…");
  m_feed.source().call(m_change.method, params, this, [this](const Reply& reply) {
    m_applying = false;
    if (reply.ok()) return accept();
    m_form->setEnabled(true);
    m_trouble->display(Tone::Error, reply.error);
    withdrawPlan();
    requestPlan();
  });
}

// Closing cannot take back a request that has been sent, and would hide how it ended.
void ChangeDialog::reject() {
  if (!std::exchange(m_applying, false)) return QDialog::reject();
  m_trouble->display(
      Tone::Warning,
      "The daemon is still at work. Cancelling again closes this window, but does not stop it.");
}

void showText(QWidget* parent, const QString& title, const QString& text) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(plainText(title));
  QPlainTextEdit* view = makeTextView("Text");
  view->setPlainText(plainLines(text));
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  addCopyButton(buttons, "Copy", view);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* layout = new QVBoxLayout(dialog);
  layout->addWidget(view);
  layout->addWidget(buttons);
  dialog->resize(820, 520);
  dialog->open();
}

}  // namespace rdmatgt::gui
