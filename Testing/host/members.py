"""The Qt, CTK and Slicer members that the host offers: a subset of what Slicer 5.10 and 5.12 both give to Python.

A name that is missing here is refused. Look a new one up in Slicer first: of a CTK or Slicer class, Python reaches
only the properties, slots, invokables and signals, and of a Qt class only what Qt 5.15 has.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Members:
    """What one class adds to its base. Each field is a list separated by spaces; a property reads `name:type`,
    and `~` stands for a space within a type.

    `seen_in` names files of Slicer's that use the members, for a class whose members have not all been listed.
    """

    base: str | None
    properties: str = ""
    read_only: str = ""
    methods: str = ""
    signals: str = ""
    constants: str = ""
    seen_in: str = ""


QT_CLASSES = {
    "QObject": Members(None, properties="objectName:QString", methods="children() parent()"),
    "QTimer": Members(
        "QObject",
        properties="interval:int",
        read_only="active:bool",
        methods="start() start(int) stop() setSingleShot(bool)",
        signals="timeout()",
    ),
    "QWidget": Members(
        "QObject",
        properties="enabled:bool visible:bool toolTip:QString accessibleName:QString styleSheet:QString "
        "minimumHeight:int maximumHeight:int",
        read_only="width:int",
        methods="layout() heightForWidth(int)",
    ),
    "QFrame": Members("QWidget"),
    "QLabel": Members(
        "QFrame",
        properties="text:QString wordWrap:bool textFormat:Qt::TextFormat textInteractionFlags:Qt::TextInteractionFlags",
        methods="setText(QString)",
    ),
    "QAbstractButton": Members(
        "QWidget",
        properties="text:QString checked:bool checkable:bool",
        methods="click()",
        signals="clicked(bool) clicked() toggled(bool)",
    ),
    "QPushButton": Members("QAbstractButton"),
    "QCheckBox": Members("QAbstractButton"),
    "QComboBox": Members(
        "QWidget",
        properties="currentIndex:int",
        read_only="count:int currentData:QVariant",
        methods="addItem(QString,QVariant) clear() findData(QVariant) itemData(int) itemText(int) "
        "setItemData(int,QVariant,int)",
        signals="currentIndexChanged(int)",
    ),
    "QLineEdit": Members(
        "QWidget", properties="text:QString placeholderText:QString", signals="textChanged(QString) returnPressed()"
    ),
    "QAbstractSpinBox": Members("QWidget", properties="keyboardTracking:bool"),
    "QSpinBox": Members(
        "QAbstractSpinBox",
        properties="value:int",
        methods="setRange(int,int) setValue(int)",
        signals="valueChanged(int)",
    ),
    "QDoubleSpinBox": Members(
        "QAbstractSpinBox",
        properties="value:double singleStep:double decimals:int suffix:QString",
        methods="setRange(double,double)",
        signals="valueChanged(double)",
    ),
    "QAbstractSlider": Members(
        "QWidget",
        properties="value:int pageStep:int orientation:Qt::Orientation",
        methods="setRange(int,int)",
        signals="valueChanged(int)",
    ),
    "QSlider": Members("QAbstractSlider"),
    "QTableView": Members("QWidget", methods="resizeColumnsToContents() verticalHeader()"),
    "QHeaderView": Members("QWidget", properties="defaultSectionSize:int"),
    "QIcon": Members(None, seen_in="Base/Python/slicer/ScriptedLoadableModule.py"),
    "QClipboard": Members(
        "QObject", methods="setText(QString)", seen_in="Base/Python/slicer/ScriptedLoadableModule.py"
    ),
    "QApplication": Members(
        "QObject",
        methods="clipboard() translate(const~char*,const~char*)",
        seen_in="Base/Python/slicer/ScriptedLoadableModule.py Base/Python/slicer/i18n.py",
    ),
    "QProgressBar": Members("QWidget", properties="value:int"),
    "QLayout": Members("QObject", methods="addWidget(QWidget*) setContentsMargins(int,int,int,int)"),
    "QBoxLayout": Members("QLayout", methods="addWidget(QWidget*,int) addStretch(int)"),
    "QVBoxLayout": Members("QBoxLayout"),
    "QHBoxLayout": Members("QBoxLayout"),
    "QGridLayout": Members("QLayout", methods="addWidget(QWidget*,int,int) setColumnStretch(int,int)"),
}

# Values of the `qt.Qt` namespace, by the enumeration that holds them.
QT_CONSTANTS = {
    "TextFormat": "PlainText",
    "TextInteractionFlag": "TextSelectableByMouse",
    "Orientation": "Horizontal",
    "ItemDataRole": "ToolTipRole",
}

CTK_CLASSES = {
    "ctkCollapsibleButton": Members("QAbstractButton", properties="collapsed:bool"),
}

SLICER_CLASSES = {
    "qMRMLNodeComboBox": Members(
        "QWidget",
        properties="nodeTypes:QStringList noneEnabled:bool addEnabled:bool removeEnabled:bool renameEnabled:bool "
        "showChildNodeTypes:bool noneDisplay:QString currentNodeID:QString",
        methods="setMRMLScene(vtkMRMLScene*) currentNode() setCurrentNode(vtkMRMLNode*) nodeCount()",
        signals="currentNodeChanged(vtkMRMLNode*)",
    ),
    "qMRMLTableView": Members("QTableView", methods="setMRMLTableNode(vtkMRMLTableNode*) mrmlTableNode()"),
    "qMRMLWidget": Members("QWidget"),
    "qMRMLSliceWidget": Members(
        "qMRMLWidget",
        seen_in="Modules/Loadable/Segmentations/EditorEffects/Python/SegmentEditorEffects/SegmentEditorIslandsEffect.py",
    ),
    "qSlicerSegmentEditorAbstractEffect": Members(
        "QObject",
        properties="name:QString title:QString perSegment:bool requireSegments:bool showEffectCursorInSliceView:bool",
        methods="parameterSetNode() addOptionsWidget(QWidget*) defaultModifierLabelmap() "
        "sourceVolumeImageData() saveStateForUndo() scheduleRender(qMRMLWidget*) "
        "addActor2D(qMRMLWidget*,vtkActor2D*) removeActor2D(qMRMLWidget*,vtkActor2D*) "
        "modifySegmentByLabelmap(vtkMRMLSegmentationNode*,const~char*,vtkOrientedImageData*,ModificationMode)",
        constants="ModificationModeAdd ModificationModeRemove",
    ),
    "qSlicerSegmentEditorScriptedEffect": Members(
        "qSlicerSegmentEditorAbstractEffect", methods="setPythonSource(QString) pythonSource() self()"
    ),
    "qSlicerScriptedLoadableModuleWidget": Members(
        "QWidget", read_only="isEntered:bool", methods="self() enter() exit()"
    ),
    "qSlicerScriptedLoadableModule": Members(
        "QObject",
        properties="title:QString categories:QStringList dependencies:QStringList contributors:QStringList "
        "helpText:QString acknowledgementText:QString",
        read_only="path:QString",
        methods="widgetRepresentation()",
    ),
    "qSlicerModuleManager": Members("QObject", methods="module(QString)"),
    "qSlicerApplication": Members(
        "QApplication",
        methods="applicationLogic() layoutManager() moduleManager() processEvents()",
        signals="startupCompleted()",
    ),
}

CLASSES = QT_CLASSES | CTK_CLASSES | SLICER_CLASSES


def lineage(class_name):
    """The class and its bases, nearest first."""
    return [class_name, *lineage(CLASSES[class_name].base)] if class_name else []


def inherited(class_name, field):
    """The entries of one field of `Members`, for a class and its bases."""
    return [entry for name in lineage(class_name) for entry in getattr(CLASSES[name], field).split()]


def split_signature(signature):
    """`"setRange(int,int)"` gives `("setRange", ["int", "int"])`."""
    name, _, types = signature.removesuffix(")").partition("(")
    return name, types.split(",") if types else []
